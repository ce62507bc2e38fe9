"""The command line, one module per command family. Slow imports wait inside the commands."""
