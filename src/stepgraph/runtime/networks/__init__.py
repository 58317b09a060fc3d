"""Planning with SGAN and its baselines: the logic that PyTorch and ONNX Runtime share, and the exported model."""
