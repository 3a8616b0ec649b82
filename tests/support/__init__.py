"""What tests share: real processes, and small tables."""
