"""The window network in Keras, as it is trained."""
