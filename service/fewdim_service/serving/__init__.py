"""Loaded models, and running them on rows without holding up other requests."""
