# A first look: three frameworks on three workloads.
environments: [numpy, numba, pytorch]
time_limit_s: 60
workloads:
  matmul: {n: [64, 256, 1024]}
  activation: {function: [tanh], units: [32, 512, 4096]}
  garch: {steps: [25, 251, 2510]}
