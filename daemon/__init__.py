"""The server: `web` takes requests, `service` does the work, `store` keeps it, and `records` are their shared types."""
