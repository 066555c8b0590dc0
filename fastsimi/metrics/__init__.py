"""Metrics that compare a degraded signal with its clean reference. `table` lists them."""
