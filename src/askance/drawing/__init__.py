"""Pictures and videos of the readings."""
