"""Plots and ONNX files over HTTP, and the pages of every kind of model."""

import sys
from xml.etree import ElementTree

import pytest

from tests.support import samples
from tests.support.processes import ok, problem

PNG = b"\x89PNG"


@pytest.mark.slow
def test_every_listed_plot_comes_as_svg_and_png(server, grade_model):
    gallery = ok(server.http.get("/models/grade/plots"))
    assert {"confusion", "roc", "boundary"} < {plot["kind"] for plot in gallery["plots"]}
    for plot in gallery["plots"]:
        svg = server.http.get(plot["svg"])
        assert svg.headers["content-type"] == "image/svg+xml"
        assert "default-src 'none'" in svg.headers["content-security-policy"]
        assert plot["title"] in ElementTree.fromstring(svg.content).itertext()
    assert server.http.get(gallery["plots"][0]["png"]).content.startswith(PNG)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the process's memory maps")
def test_plots_and_the_example_leave_the_api_process_light(server, grade_model):
    assert server.http.get(f"/models/{grade_model}/plots/confusion.svg").is_success
    assert server.http.post("/ui/example", follow_redirects=True).is_success
    loaded = {part for each in server.process.memory_maps() for part in each.path.split("/")}
    assert "numpy" in loaded
    assert not loaded & {"matplotlib", "pandas", "sklearn"}


def test_a_plot_that_is_not_there_names_those_that_are(server, size_model):
    assert "predicted" in problem(server.http.get(f"/models/{size_model}/plots/roc.svg"), 404)
    assert "'png'" in problem(server.http.get(f"/models/{size_model}/plots/predicted.gif"), 422)


@pytest.mark.slow
def test_a_report_outlives_its_data_set(server):
    dataset = server.upload(samples.parts(seed=3))
    plots = f"/models/{server.fit(name='orphan', dataset=dataset, **samples.SIZE)}/plots"
    assert server.http.get(f"{plots}/components.svg").is_success
    ok(server.http.delete(f"/datasets/{dataset}"))
    assert "deleted" in problem(server.http.get(f"{plots}/components.svg"), 404)
    assert "components.svg" not in server.http.get("/ui/models/orphan").text
    assert server.http.get(f"{plots}/predicted.svg").is_success


def test_only_a_sweep_has_a_plot_of_its_own(server, parts_dataset, size_model):
    grid = {"components": [1, 2], "networks": ["linear"], "repeats": 2}
    sweep = server.run("/sweeps", dataset=parts_dataset, target="size", **grid)
    assert server.http.get(f"/jobs/{sweep['id']}/plot.png").content.startswith(PNG)
    fit = ok(server.http.get(f"/models/{size_model}"))["job"]
    assert "sweep" in problem(server.http.get(f"/jobs/{fit}/plot.svg"), 422)


def test_a_model_downloads_as_onnx(server, size_model):
    pytest.importorskip("onnx")
    import fewdim
    from fewdim.export import export_onnx

    reply = server.http.get(f"/models/{size_model}/file", params={"format": "onnx"})
    assert reply.headers["content-disposition"].endswith('.onnx"')
    model = fewdim.load(server.http.get(f"/models/{size_model}/file").content)
    assert reply.content == export_onnx(model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"target": ["size", "c"], "features": ["a", "b"], "reducer": "none"}, "90% interval"),
        ({"target": None, "network": None, "features": ["a", "b", "c"]}, "Component 3"),
        ({"lags": {"a": [0, 2]}}, None),
    ],
    ids=["several targets", "no target", "lags"],
)
def test_every_kind_of_model_has_its_pages(server, parts_dataset, spec, said):
    url = f"/ui/models/{server.fit(name='kinds', dataset=parts_dataset, **samples.SIZE | spec)}"
    tabs = [f"{url}/check", f"{url}/live"]
    if spec.get("target", "size"):
        tabs.append(f"{url}/samples")
    for path in ("/", "/ui/models", url, f"{url}/versions?dataset={parts_dataset}", *tabs):
        assert server.http.get(path).is_success, path
    if said:
        assert said in server.http.post(f"{url}/predict", files={"0": (None, "1.5")}).text
    else:
        assert "looks 2 rows back" in server.http.get(f"{url}/predict").text
