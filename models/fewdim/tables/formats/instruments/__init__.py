"""Instruments' own files, and many files at once, as a table with a row for each spectrum."""
