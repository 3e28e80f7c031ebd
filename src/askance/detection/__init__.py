"""Finding and cropping faces in photos."""
