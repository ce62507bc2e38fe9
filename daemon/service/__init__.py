"""What the daemon does, one module for each subject. `service.py` puts them together.

A pair is decided in `decisions.py`. A label is stored by `labels.py`, and `recalibration_monitor.py` then recalibrates
if that is due.
"""
