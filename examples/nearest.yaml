# benchgrid run --use-conda --configfile examples/nearest.yaml
plugins: [nearest.py]
environments: [numpy, pytorch, jax]
workloads: [nearest]
implementations: all
