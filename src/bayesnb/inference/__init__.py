"""The posterior in ArviZ, the same model in NumPyro, and the check of one against the other."""
