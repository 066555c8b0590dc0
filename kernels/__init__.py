"""Numba code with its tables and buffers: arrays in, arrays out, and no files, messages or policy.

Nothing here checks its arguments or its bounds, so call it through `fastsimi`.
"""
