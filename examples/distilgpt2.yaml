# benchgrid run --use-conda --configfile examples/distilgpt2.yaml
plugins: [distilgpt2.py]
environments:
  - {name: pytorch, pip: [transformers]}
  - {name: pytorch-compile, pip: [transformers]}
  - {name: onnxruntime, pip: [transformers]}
workloads: [distilgpt2]
# The first call downloads, exports or compiles the model.
timeout_s: 600
time_limit_s: 360
