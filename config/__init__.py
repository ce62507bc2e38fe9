"""The settings: their types, the loader for the YAML file, and the ready-made panels that `mc3d init` writes."""
