"""Decoding audio, wherever its bytes lie."""
