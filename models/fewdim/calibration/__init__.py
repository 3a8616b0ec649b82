"""Fits what says how far to trust an answer: probabilities, intervals and monitor limits."""
