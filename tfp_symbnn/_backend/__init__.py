"""All that is TensorFlow's own: gradients, compiling, seeds, replicas and private Keras names."""
