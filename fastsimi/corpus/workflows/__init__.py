"""Jobs that are built on corpora: pipelines, windows, mixing, training and benchmarking."""
