"""The store: mc3d's tables and queries, on SQLite or PostgreSQL."""
