"""The contract that every metric keeps, and the path on which batches are scored."""
