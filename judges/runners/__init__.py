"""The code that runs models, in this process or on `servers`. Importing a module here may import torch."""
