channels: [conda-forge]
dependencies:
  - python=3.13
  - numba=0.68.0
  - numpy=2.5.4
  - scipy=1.18.1
  - libblas=*=*openblas
