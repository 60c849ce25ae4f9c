# Measures every workload in every environment, then renders reports/index.html.
include: "workflow/Snakefile"


# An included file's default target does not count.
rule default:
    input:
        rules.all.input,
    localrule: True
