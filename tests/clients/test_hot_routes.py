import asyncio

import httpx
import pytest
from starlette.responses import Response

from fewdim_service.handlers.service import Service
from fewdim_service.http.hot import HotRoutes
from fewdim_service.protocols import PROTOCOLS
from fewdim_service.settings import Settings
from tests.support.samples import ROWS

LEFT_TO_THE_APP = 418
MATRIX = {"name": "x", "shape": [4], "datatype": "BYTES", "data": ["1", "2", "3", "east"]}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/models/size/predict", ROWS, 200),
        ("/models/size/predict?level=0.8", ROWS, 200),
        ("/models/size/invocations", {"inputs": ROWS}, 200),
        ("/v2/models/size/versions/1/infer", {"inputs": [MATRIX]}, 200),
        ("/models/size/predict?level=80", ROWS, LEFT_TO_THE_APP),
        ("/models/size/predict?level=nan", ROWS, LEFT_TO_THE_APP),
        ("/models/size/predict?level=0.8&missing=-1", ROWS, LEFT_TO_THE_APP),
    ],
)
def test_predictions_go_around_the_app(server, size_model, path, body, status):
    service = Service(Settings(data_dir=server.data_dir))
    routes = HotRoutes(Response(None, LEFT_TO_THE_APP), service, PROTOCOLS)

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(routes)) as http:
            return await http.post(server.url + path, json=body)

    assert asyncio.run(post()).status_code == status
