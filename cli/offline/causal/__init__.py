"""Training the classifiers of the `causal` score."""
