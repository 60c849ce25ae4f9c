channels: [conda-forge]
dependencies:
  - python=3.13
  - numba-cuda
  - cuda-version=12.9
