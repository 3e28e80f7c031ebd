"""What is done to a person's scores: baseline, prior and smoothing."""
