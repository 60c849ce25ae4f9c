# Two versions of one framework.
environments:
  - numpy
  - {name: numpy-1, backend: numpy, conda: envs/numpy-1.yaml}
workloads:
  matmul: {}
  activation: {function: [tanh, softmax]}
