"""What every kernel is built on: compilation, its cache, vectors, buffers and ragged arrays."""
