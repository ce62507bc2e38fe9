"""Pairs and labels in users' files."""
