channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy=1.23.5
  - cudatoolkit=11.7.1
  - cudnn=8.9.7.29
  - nccl=2.27.3.1
  - pip
  - pip:
      - mxnet-cu117==1.9.1
