"""The fewdim service. It does no numerics of its own.

cli/        the `fewdim` command
client/     the Python client
web/        the page
api/        HTTP: routes, and the layers that cover them all
handlers/   what each request does, whatever transport brought it
jobs/       the queue, the workflows and the worker
store/      SQL tables and files
"""
