"""The `mc3d` command line.

The commands are in `commands`, whose docstring says how to add one, and `main` registers them. `files` reads and writes
users' files, `output` prints results, and `offline` does the work that needs no daemon.
"""
