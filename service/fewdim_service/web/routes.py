from fastapi import APIRouter

from fewdim_service.web import (
    datasets,
    derivations,
    docs,
    home,
    jobs,
    live,
    models,
    monitoring,
    predictions,
    reading,
    samples,
    versions,
)

router = APIRouter(include_in_schema=False)
for module in (home, docs):
    router.include_router(module.router)
for module in (reading, datasets, derivations, jobs):
    router.include_router(module.router, prefix="/ui")
for module in (models, samples, predictions, monitoring, live, versions):
    router.include_router(module.router, prefix="/ui")
