"""The fitted model as an immutable value."""
