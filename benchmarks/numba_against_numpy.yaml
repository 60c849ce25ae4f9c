# Numba's kernels at large sizes: benchgrid run --use-conda --configfile THIS --directory FOLDER
environments: [numpy, numba]
rounds: 5
workloads:
  add: {count: [4], n: [3000], phase: [forward]}
  activation: {units: [16384], batch: [128]}
  garch: {steps: [100000]}
