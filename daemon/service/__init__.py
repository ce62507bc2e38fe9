"""What the daemon does, with no knowledge of HTTP or SQL."""
