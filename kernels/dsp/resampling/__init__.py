"""Resampling. The modules of `fastsimi.signals.resampling` make the tables for these."""
