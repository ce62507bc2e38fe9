"""The HTTP client for a running daemon."""
