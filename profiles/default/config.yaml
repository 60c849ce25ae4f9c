# Snakemake applies this profile by itself, because it lies beside the Snakefile.
scheduler: greedy
scheduler-subsample: 50
# The timed jobs print their own progress.
quiet: [rules, host, progress]
# benchgrid takes a lock of its own, which kill -9 cannot leave behind.
nolock: true
rerun-incomplete: true
# Snakemake expands a config's aliases before it reads the Snakefile, and may never finish. A
# profile's template is the only code that runs earlier.
__use_yte__: true
__definitions__:
  - |
    import importlib.util, pathlib, runpy
    installed = importlib.util.find_spec("benchgrid")
    if installed and installed.origin:
        for check in pathlib.Path(installed.origin).parent.glob("plan/yaml_limits.py"):
            runpy.run_path(str(check), run_name="__main__")
