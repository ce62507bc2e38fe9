"""Typed settings, their loading, and the ready panels."""
