"""Serving fixed draws of a posterior: as a Keras model, a SavedModel, ONNX or LiteRT."""
