"""Graphs of ONNX operators: writing them, and running them."""
