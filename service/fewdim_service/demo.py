"""`fewdim serve --demo`: fit an example as any client would, and print a line that predicts."""

import json
import os
import shlex
import sys
from typing import Any

import httpx

from fewdim.examples import example_csv

_NAME = "demo"


def show(url: str) -> None:
    key = os.environ.get("FEWDIM_API_KEY")
    headers = {"authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as client:
        print("Fitting an example. The first time, this also compiles the kernels.", flush=True)
        content, target = example_csv()
        dataset = _reply(client.post("/datasets", files={"file": ("example.csv", content)}))["id"]
        fit = {"name": _NAME, "dataset": dataset, "target": target, "effort": "quick"}
        job = _reply(client.post("/fits", json=fit))
        job = _reply(client.get(f"/jobs/{job['id']}", params={"wait": 3600}))
        if job["status"] != "succeeded":
            sys.exit(f"The example's fit is {job['status']}. {job['error'] or ''}")
        row = _reply(client.get(f"/datasets/{dataset}/rows", params={"limit": 1}))["rows"][0]
    del row[target]
    key_header = ' -H "Authorization: Bearer $FEWDIM_API_KEY"' if key else ""
    body = shlex.quote(json.dumps({"rows": [row]}))
    print(f"{job['model']} is ready. Try it:\n")
    print(f"curl {url}/models/{_NAME}/predict{key_header} -d {body}\n", flush=True)


def _reply(response: httpx.Response) -> Any:
    if response.is_error:
        sys.exit(f"The example failed: {response.json()['detail']}")
    return response.json()


if __name__ == "__main__":
    show(sys.argv[1])
