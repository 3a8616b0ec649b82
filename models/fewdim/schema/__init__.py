"""What a column is, and the rules for reading one cell or row. It needs NumPy alone."""
