channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-gpu=2.14.1
  - numpy=2.5.4
