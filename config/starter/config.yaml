# `benchgrid run` reads this file. `benchgrid list` shows every name and default grid.

environments:
  - numpy
  - pytorch
  # Your own: another version, another BLAS, other variables.
  # - name: numpy-zen
  #   backend: numpy
  #   conda: my-recipe.yaml          # or an existing environment's folder
  #   variables: {OPENBLAS_CORETYPE: Zen}

devices: [cpu]       # cpu, gpu, gpu:1...
dtypes: [float32]    # float64, float16, bfloat16, tf32
threads: [all]       # or counts: [1, 4]
rounds: auto         # until verdicts and margins are known; or an exact number
resolution: 0.10     # rivals within 10% of the fastest may be called a tie
time_limit_s: 1200   # close contests get no further round after this
timeout_s: 60        # the limit for one round of one cell

# Files with your own workloads, networks and backends.
plugins: [my_workloads.py]

# Your own data, in place of the bundled.
# data: {returns: prices.csv, mnist: idx/, cifar10: cifar/}

# Each list is an axis, and the grid is their product. An axis left out keeps its default.
workloads:
  matmul: {n: [64, 256, 1024]}
  distances: {points: [64, 256, 1024]}
