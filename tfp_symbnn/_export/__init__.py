"""Serving a posterior's summaries: as a Keras model, a SavedModel, ONNX or LiteRT."""
