"""What word models and unit models share: features, files, comparison and training material."""
