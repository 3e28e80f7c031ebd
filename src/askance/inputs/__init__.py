"""From whatever a user gives to frames, grouped in recordings."""
