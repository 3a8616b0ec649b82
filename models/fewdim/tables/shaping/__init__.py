"""Make a table from other tables, which stay as they are."""
