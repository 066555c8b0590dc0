"""The arithmetic of twin HMMs: trellises, mixtures, dense layers and synthesis."""
