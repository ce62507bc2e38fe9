"""One module per score."""
