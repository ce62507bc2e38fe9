"""The service, its store, and its command line."""
