"""Running the formulas on whole tables: jit, float64, padding, chunks and tuned kernels. NumPy goes in and out."""
