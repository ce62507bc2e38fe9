"""Replaying a labelled, scored log."""
