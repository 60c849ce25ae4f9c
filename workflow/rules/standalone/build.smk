# Builds one recipe, in a Snakemake run of its own. See benchgrid/environments/build.py.
import os


rule build_environment:
    output:
        "folder.txt",
    log:
        "build.log",
    conda:
        os.environ["BENCHGRID_RECIPE"]
    shell:
        'echo "$CONDA_PREFIX" >{output} 2>{log}'
