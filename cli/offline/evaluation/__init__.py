"""Comparing strategies on a labelled file."""
