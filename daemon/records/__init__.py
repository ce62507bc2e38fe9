"""The types that the daemon's layers share, and that the HTTP API publishes."""
