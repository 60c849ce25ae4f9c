channels: [conda-forge]
dependencies:
  - python=3.13
  - numba=0.68.0
  - numpy=2.5.4
  - pip
  - pip:
      - numba-cuda[cu12]==0.30.4
