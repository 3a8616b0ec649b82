"""A stored file that has changed is refused by name, and never changes an answer."""

import random

import pytest

from fewdim_service.errors import DamagedFileError
from fewdim_service.settings import Settings
from fewdim_service.store.checksums import BLOCK_BYTES
from fewdim_service.store.files import Files
from tests.support.processes import ok, problem
from tests.support.samples import ROWS, SIZE, parts


def flipped(content, place=None):
    changed = bytearray(content)
    changed[len(content) // 2 if place is None else place] ^= 1
    return bytes(changed)


def cut(content):
    return content[:100]


@pytest.fixture
def files(tmp_path):
    return Files(Settings(data_dir=tmp_path))


def test_any_part_reads_back_until_its_block_is_damaged(files, tmp_path):
    chance = random.Random(0)
    content = chance.randbytes(2 * BLOCK_BYTES + 77)
    files.write("file", content)
    with files.reading_parts("file") as file:
        for _ in range(30):
            start, size = chance.randrange(len(content)), chance.randrange(2 * BLOCK_BYTES)
            file.seek(start)
            assert file.read(size) == content[start : start + size]

    places = [0, BLOCK_BYTES, len(content) - 1, *chance.sample(range(len(content)), 5)]
    changes = [content[:BLOCK_BYTES], content[:-1], content + b"\0", b""]
    for changed in [*changes, *(flipped(content, place) for place in places)]:
        (tmp_path / "files/file").write_bytes(changed)
        for read in (files.read, files.open):
            with pytest.raises(DamagedFileError):
                read("file")
        with pytest.raises(DamagedFileError), files.reading_parts("file") as file:
            file.read()


def test_a_table_of_format_1_opens_unless_it_is_cut(files, tmp_path):
    path, content = tmp_path / "files/old.parquet", parts().to_parquet()
    path.write_bytes(content)
    assert files.read("old.parquet") == content
    path.write_bytes(cut(content))
    with pytest.raises(DamagedFileError):
        files.read("old.parquet")


@pytest.mark.parametrize("damage", [flipped, cut])
def test_a_damaged_data_set_is_named(server, size_model, damage):
    id = server.upload(parts())
    file = server.data_dir / f"files/datasets/{id}.parquet"
    file.write_bytes(damage(file.read_bytes()))
    for reply in (
        server.http.get(f"/datasets/{id}/rows"),
        server.http.post("/fits", json={"name": "never", "dataset": id, **SIZE}),
        server.http.post("/scorings", json={"model": size_model, "dataset": id}),
        server.http.post(f"/models/{size_model}/evaluate", json={"dataset": id}),
    ):
        assert f"{id}.parquet is damaged" in problem(reply, 500)
    ok(server.http.delete(f"/datasets/{id}"))


def test_a_damaged_model_fails_alone_and_a_vanished_one_is_404(server, parts_dataset, size_model):
    before = server.files("models")
    ref = server.fit(name="damaged", dataset=parts_dataset, **SIZE)
    [file] = set(server.files("models")) - set(before)
    whole = file.read_bytes()

    def replies():
        yield server.http.post(f"/models/{ref}/predict", json=ROWS)
        yield from (server.http.get(f"/models/{ref}/file?format={f}") for f in ("joblib", "onnx"))

    for damage in (flipped, cut):
        file.write_bytes(damage(whole))
        for detail in (problem(reply, 500) for reply in replies()):
            assert ref in detail
            assert "damaged" in detail
    assert server.predict(size_model, ROWS)["predictions"]
    file.unlink()  # As a request finds it that races a delete.
    assert all(ref in problem(reply, 404) for reply in replies())
    ok(server.http.delete(f"/models/{ref}"))


def test_a_damaged_or_vanished_result_is_not_sent(server, parts_dataset, size_model):
    before = server.files("results")
    job = server.run("/scorings", model=size_model, dataset=parts_dataset)["id"]
    [file] = set(server.files("results")) - set(before)
    routes = [f"/jobs/{job}/result?format={format}" for format in ("csv", "parquet")]
    file.write_bytes(flipped(file.read_bytes()))
    assert all("damaged" in problem(server.http.get(route), 500) for route in routes)
    file.unlink()
    assert all("gone" in problem(server.http.get(route), 404) for route in routes)
    ok(server.http.delete(f"/jobs/{job}"))
