channels: [conda-forge]
dependencies:
  - python=3.13
  - numpy=2.5.4
  - scipy=1.18.1
