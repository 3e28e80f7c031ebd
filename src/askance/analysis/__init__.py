"""The `Session`, and the loops over it that `analyze` and `predict` are."""
