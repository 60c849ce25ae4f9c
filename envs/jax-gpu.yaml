channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - jax=0.10.2
  - jaxlib=0.10.2=cuda*
  - cuda-version=12.9
