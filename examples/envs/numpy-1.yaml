channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy=1.26.4
