channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.3.5
  - cupy=13.6.0
  - cuda-version=12.9
