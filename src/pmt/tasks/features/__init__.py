"""One fixed-length vector a series: what `transform` returns, and what the heads read."""
