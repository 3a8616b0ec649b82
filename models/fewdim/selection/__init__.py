"""Ways to choose a few of a table's input columns, for `max_features`."""
