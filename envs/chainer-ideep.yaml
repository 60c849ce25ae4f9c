channels: [conda-forge]
dependencies:
  - python=3.7.12
  - numpy=1.21.6
  - setuptools=59.8.0
  - pip
  - pip:
      - threadpoolctl==3.1.0
      - chainer==7.8.1
      - ideep4py==2.0.0.post3
