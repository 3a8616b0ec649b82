"""Measures a fitted model: scores, their uncertainty, importance and drift."""
