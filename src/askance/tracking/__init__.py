"""Which face is which person, from frame to frame and through a recording."""
