"""The web page: templates and forms over the handlers that the API uses.

Its routes are `/`, `/docs` and those under `/ui`. They pass the same guard as any other.
"""
