from fastapi import APIRouter

from fewdim_service.web import (
    datasets,
    derivations,
    docs,
    home,
    jobs,
    models,
    predictions,
    reading,
    versions,
)

router = APIRouter(include_in_schema=False)
for module in (home, docs):
    router.include_router(module.router)
for module in (reading, datasets, derivations, jobs, models, versions, predictions):
    router.include_router(module.router, prefix="/ui")
