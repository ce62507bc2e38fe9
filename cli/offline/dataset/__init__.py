"""Building a data set of pairs from local models' replies."""
