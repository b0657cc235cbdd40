"""The model file: a zip archive of a JSON description and raw numbers. Opening one runs no code."""
