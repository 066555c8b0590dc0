"""A module for each family of metrics, with its `ENTRIES` and its public functions."""
