channels: [conda-forge]
dependencies:
  - python=3.10
  - numpy=1.26.4
  - chainer=7.8.1
  - setuptools=59.8.0
  - cupy=12.3.0
  - cuda-version=11.8
  - cudnn=8.9.7.29
