"""What every kind of scoring stands on: checked signals, resampling, batches, threads and rows."""
