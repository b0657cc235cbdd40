"""The only place that knows jit, float64, padding and chunks. NumPy goes in, and NumPy comes out."""
