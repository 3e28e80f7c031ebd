"""From a frame to its faces: finding them in colour and depth, and running the models."""
