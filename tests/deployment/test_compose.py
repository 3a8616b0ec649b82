"""docker-compose.yml, as Compose itself reads it. scripts/check-image tries the image."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import Command, Server, ok, problem, until
from tests.support.programs import require
from tests.support.samples import ROWS, SIZE, parts
from tests.support.stores import Postgres

pytestmark = pytest.mark.slow

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"


def read_compose(folder, env_file):
    (folder / ".env").write_text(env_file)
    command = [require("docker-compose"), "--file", COMPOSE_FILE, "--project-directory", folder]
    no_engine = {"DOCKER_HOST": f"unix://{folder}/none", "HOME": str(folder)}
    return subprocess.run(
        [*command, "config", "--format", "json"], env=no_engine, capture_output=True, text=True
    )


def test_there_is_no_default_password_or_key(tmp_path):
    refused = read_compose(tmp_path, "")
    assert refused.returncode
    assert "Set POSTGRES_PASSWORD" in refused.stderr
    services = json.loads(read_compose(tmp_path, "POSTGRES_PASSWORD=given").stdout)["services"]
    assert "FEWDIM_API_KEY" not in services["api"]["environment"]
    assert [name for name in services if "ports" in services[name]] == ["api"]


def test_the_env_file_may_name_another_database(tmp_path):
    url = "postgresql://me@elsewhere/fewdim"
    read = read_compose(tmp_path, f"POSTGRES_PASSWORD=given\nFEWDIM_DATABASE_URL={url}")
    services = json.loads(read.stdout)["services"]
    for role in ("api", "worker"):
        assert services[role]["environment"]["FEWDIM_DATABASE_URL"] == url
    assert services["worker"]["cpu_shares"] < services["api"].get("cpu_shares", 1024) / 10


def test_the_services_own_commands_do_the_main_job(tmp_path):
    with Postgres() as postgres:
        env_file = f"POSTGRES_PASSWORD={postgres.password}\nFEWDIM_API_KEY=from-the-env-file"
        services = json.loads(read_compose(tmp_path, env_file).stdout)["services"]
        assert services["api"]["volumes"] == services["worker"]["volumes"]

        def environment(service):
            here = f"@127.0.0.1:{postgres.port}/"
            return {k: v.replace("@database/", here) for k, v in service["environment"].items()}

        def worker():
            service = services["worker"]
            return Command(volume, *service["command"], environment=environment(service), slots=1)

        volume, (command, *arguments) = tmp_path / "data", services["api"]["command"]
        assert command == "serve"
        api = Server(volume, *arguments, environment=environment(services["api"]))
        with api, worker() as first, worker() as second:
            until(lambda: ok(api.http.get("/ready"))["workers"] == 2)
            ref = api.fit(name="composed", dataset=api.upload(parts()), **SIZE)
            assert api.predict(ref, ROWS)["model"] == "composed@1"
            problem(api.http.get("/models", headers={"authorization": ""}), 401)
            assert [role.stop() for role in (first, second, api)] == [0, 0, 0]
