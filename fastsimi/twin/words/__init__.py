"""The paper's twin HMM, of word models that are trained on transcribed speech."""
