"""The arithmetic of the metrics, in a file for each family."""
