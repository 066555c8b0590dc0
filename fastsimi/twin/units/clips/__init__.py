"""Random training clips for unit models: noises, rooms, channels and enhancers."""
