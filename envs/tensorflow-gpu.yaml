channels: [conda-forge]
dependencies:
  - python=3.13
  - pip
  - pip:
      - tensorflow[and-cuda]==2.21.0
      - keras==3.16.0
      - numpy==2.5.5
