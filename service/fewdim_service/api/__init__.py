"""The routes that manage things. Each reads a request, calls a handler and shapes the reply."""

from fewdim_service.api import datasets, health, jobs, models, plots, questions

ROUTERS = tuple(module.router for module in (datasets, jobs, models, questions, plots, health))
