"""The logic that keeps a stream calibrated: which pairs to audit, which labels count, and when to recalibrate.

Start with `policy`. Nothing here does IO or reads a clock, so the daemon and `replay` run the same code.
"""
