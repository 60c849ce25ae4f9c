# A backend of your own, beside a built-in one.
plugins: [scipy_backend.py]
environments: [numpy, scipy]
workloads:
  activation: {function: [logistic, softmax]}
