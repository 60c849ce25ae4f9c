channels: [conda-forge]
dependencies:
  - python=3.13
  - pip
  - pip:
      - torch==2.14.1
      - numpy==2.5.5
