"""The public scorers, and the calls that score a batch with them."""
