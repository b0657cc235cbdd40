"""The scikit-learn face: thin, and without mathematics."""
