"""The manifest in the docs: its commands, settings and probes, run as processes."""

import re
from pathlib import Path

import pytest
import yaml

from tests.support.processes import Command, Server, ok, until
from tests.support.samples import ROWS, SIZE, parts

pytestmark = pytest.mark.slow

DOCS = (Path(__file__).parents[2] / "docs/deployment.md").read_text()


def test_both_roles_start_beside_a_service_named_fewdim_and_pass_their_probes(tmp_path):
    [manifest] = re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL)
    service, *deployments = yaml.safe_load_all(manifest)
    api, worker = (each["spec"]["template"]["spec"]["containers"][0] for each in deployments)
    assert service["metadata"]["name"] == "fewdim"
    assert service["spec"]["selector"] == deployments[0]["spec"]["template"]["metadata"]["labels"]

    def environment(container):
        injected = {"FEWDIM_SERVICE_HOST": "127.0.0.1", "FEWDIM_PORT": "tcp://127.0.0.1:80"}
        given = {each["name"]: each["value"] for each in container.get("env", ())}
        return injected | given | {"FEWDIM_API_KEY": "from-the-secret"}

    assert api["args"][0] == "serve"
    with (
        Server(tmp_path / "data", *api["args"][1:], environment=environment(api)) as server,
        Command(server.data_dir, *worker["args"], environment=environment(worker)) as working,
    ):
        probes = [probe["httpGet"] for name, probe in api.items() if name.endswith("Probe")]
        assert len(probes) == 3
        for probe in probes:
            assert probe["port"] == service["spec"]["ports"][0]["targetPort"] == 8000
            ok(server.http.get(probe["path"], headers={"authorization": "", "host": "pod:8000"}))
        until(lambda: ok(server.http.get("/ready"))["workers"])
        ref = server.fit(name="podded", dataset=server.upload(parts()), **SIZE)
        assert server.predict(ref, ROWS)["model"] == "podded@1"
        assert [working.stop(), server.stop()] == [0, 0]
