"""The routes that manage things. Each reads a request, calls a handler and shapes the reply."""

from fewdim_service.api import datasets, health, jobs, models, plots, prediction_logs, questions

ROUTERS = tuple(
    module.router for module in (datasets, jobs, models, questions, prediction_logs, plots, health)
)
