"""Numba nopython code: arrays in, arrays out, with no files, messages or policy.

Nothing here checks its arguments or its bounds, so call it through `fastsimi`.
"""
