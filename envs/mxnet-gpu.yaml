channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy=1.23.5
  - cudatoolkit=11.7
  - cudnn=8
  - nccl
  - pip
  - pip:
      - mxnet-cu117==1.9.1
