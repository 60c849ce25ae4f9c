# Two workloads of your own, each written once, in five frameworks.
plugins: [attention.py, stencil.py]
environments: [numpy, numba, tensorflow, pytorch, jax]
workloads:
  attention: {}
  stencil: {}
