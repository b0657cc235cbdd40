"""From tables, labels and text as users bring them to checked arrays."""
