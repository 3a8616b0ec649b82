"""From a table and a request to a model, along one path:

build_problem -> inspect_rows -> make_splits -> run trials -> build_model -> build_report

`plans` drives that path in rounds, and `search` says which trials a round needs.
"""
