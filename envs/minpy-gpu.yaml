channels: [conda-forge]
dependencies:
  - python=3.9
  - numpy=1.23.5
  - scipy=1.13.1
  - h5py=3.14.0
  - pillow=11.3.0
  - pyyaml=6.0.2
  - six=1.17.0
  - tabulate=0.9.0
  - semantic_version=2.10.0
  - cudatoolkit=11.7.1
  - cudnn=8.9.7.29
  - nccl=2.27.3.1
  - pip
  - pip:
      - mxnet-cu117==1.9.1
      - minpy==0.3.4
