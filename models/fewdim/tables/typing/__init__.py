"""Decide what each column holds: numbers, dates or labels, and which cells are missing."""
