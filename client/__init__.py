"""The HTTP client of a running daemon."""
