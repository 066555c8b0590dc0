"""Signals with their true scale: checking, resampling, framing and aligning many at once."""
