"""Finding a model among many, and what a scoring leaves behind."""

from urllib.parse import unquote

from tests.support.processes import ok, problem
from tests.support.samples import SIZE, parts


def test_models_are_found_and_a_recalibrated_one_has_its_own_scores(server):
    def listed(**query):
        return ok(server.http.get("/models", params=query))["models"]

    dataset = server.upload(parts(60))
    server.fit(name="listed_a", dataset=dataset, **SIZE)
    shifted = parts(30, seed=1).eval("size = size + 5").to_csv(index=False)
    made = ok(server.http.post("/models/listed_a/recalibrate", content=shifted))

    new, old = listed(dataset=dataset)
    assert old["recalibration"] is None
    assert new["recalibration"]["source"] == "listed_a@1"
    assert new["recalibration"]["scores"]["rmse"] == made["after"]["rmse"]
    assert listed(search="STED_", latest=True) == [new]
    assert listed(search="l_sted") == []


def test_a_scoring_is_named_after_its_file_and_can_delete_it(server, size_model):
    file = {"file": ("Größe 2.csv", parts(5).to_csv(index=False))}
    dataset = ok(server.http.post("/datasets", files=file))["id"]
    job = server.run("/scorings", model=size_model, dataset=dataset, delete_dataset=True)
    problem(server.http.get(f"/datasets/{dataset}"), 404)
    name = unquote(server.http.get(f"/jobs/{job['id']}/result").headers["content-disposition"])
    assert name.endswith(f"''{size_model.replace('@', '-')}-Größe-2.csv")
