"""The networks' inner loops, compiled by numba."""
