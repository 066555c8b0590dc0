"""Decoding audio, wherever its bytes lie.

Each step uses the next: `clips` opens the bytes, `decoder` takes a channel, `tracks` takes a
stretch, `joined` follows files that were joined, and `choice` picks a backend for each of them.
The backends are `wav`, `sndfile`, `mpeg` and `ffmpeg`.
"""
