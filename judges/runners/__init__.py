"""What runs a model. Importing a module here imports torch."""
