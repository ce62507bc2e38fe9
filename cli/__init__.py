"""The `mc3d` command line.

`main` registers the commands, which are in `commands`; its docstring says how to add one. `files` reads and writes
users' files, `output` prints results, and `offline` does the work that needs no daemon.
"""
