channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - numpy=2.5.4
  - pip
  - pip:
      - onnxruntime==1.32.0
      - onnx==1.24.0
      - onnxscript==0.7.2
