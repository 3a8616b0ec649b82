"""A log of a model's rows and answers, the labels that arrive later, and what the two show.

entries -> parts (Parquet) -> log (rows joined with labels) -> status, labelled_rows

Where the parts are kept is the caller's affair. `entries` needs NumPy alone.
"""
