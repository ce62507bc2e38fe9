"""Labels in, actions out. Nothing here does IO or reads a clock."""
