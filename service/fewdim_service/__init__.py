"""The fewdim service. It does no numerics of its own.

schemas.py   what travels over HTTP, shared by the server and the client
client/      the Python client
cli/         the `fewdim` command
app.py       joins the three kinds of route:
  api/         data sets, jobs, models, plots, health
  protocols/   the wire formats in which a model answers
  web/         the page
http/        what routes share, and the layers that cover them all
handlers/    what each request does, whatever transport brought it
serving/     loaded models, and running them on rows
jobs/        the queue, the workflows and the worker
backups/     `fewdim backup` and `fewdim restore`
store/       SQL tables and files
"""
