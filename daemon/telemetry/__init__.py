"""Metrics and logs. Users' text never reaches either."""
