channels: [conda-forge]
dependencies:
  - python=3.13
  - numba=0.68.0
  # numba-cuda 0.30 imports under NumPy 2.5, but then fails at its first compilation.
  - numpy=2.3.5
  - pip
  - pip:
      - numba-cuda[cu12]==0.30.4
