"""General signal processing: transforms, spectra, resampling, filters and delay."""
