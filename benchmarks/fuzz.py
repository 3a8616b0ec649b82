"""Feed one of our parsers with atheris. Each input must be read, or refused with a FewdimError.

.venv/bin/uv pip install --python .venv atheris
.venv/bin/python -m benchmarks.fuzz PARSER [--seconds 180] [--seeds FOLDER]

The first input of each kind of fault is saved in --faults. The run ends early, and libFuzzer saves
the input, if one takes 30 seconds or 2 GB.
"""

import argparse
import importlib
import json
import struct
import subprocess
import sys
import tempfile
import traceback
import zipfile
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

import atheris

# The libraries come first, so that only our code is slowed down by counting its branches.
for library in ("pandas", "pyarrow.parquet", "fastapi", "sklearn", "chardet"):
    importlib.import_module(library)
with atheris.instrument_imports(
    include=["fewdim", "fewdim_service"], exclude=["fewdim.compiled"], enable_loader_override=False
):
    import fewdim
    from fewdim.errors import FewdimError
    from fewdim.runtime import model_file
    from fewdim.tables.options import Limits, ReadOptions
    from fewdim.tables.reader import read_table
    from fewdim_service.http import codecs
    from fewdim_service.protocols.open_inference import inference

LIMITS = Limits(bytes=2**22, rows=10_000, columns=1000, cells=10**6)
FORMATS = Path(__file__).parents[1] / "tests/deployment/formats"


def table(content, format=None):
    read = read_table(content, ReadOptions(format=format), LIMITS)
    json.dumps(read.describe(), allow_nan=False).encode()


def model(content):
    """A checksum would stop every change at the door, so it is made to fit."""
    with suppress(FewdimError):
        fewdim.load(content)
    fewdim.load(content + model_file.CHECKSUM_MARK + sha256(content).digest())


def tensors(content):
    size = content.find(inference.END_OF_JSON) + 1 or len(content)
    respond(inference.infer(content, size, LIMITS, None, predictor(), "fuzzed@1"))


def rows(content):
    """The padding sends numbers down the path for large bodies."""
    body = codecs.Body(content + b" " * 4096, "json", codecs.NO_OPTIONS, LIMITS)
    respond(codecs.predict(body, None, False, predictor(), "fuzzed@1"))


def respond(request):
    request.encode(predictor().answer(request.cells, request.level))


def stored_models():
    """Those of the first release, as they are and in today's format."""
    with zipfile.ZipFile(FORMATS / "1.zip") as archive:
        old = [archive.read(name) for name in archive.namelist() if name.endswith(".joblib")]
    new = [model_file.write_model(model_file.read_model(file)) for file in old]
    return old + [file[: -model_file.TRAILER_BYTES] for file in new]


@cache
def predictor():
    """It is fitted in another process, since numba cannot compile code that counts its branches."""
    script = (
        "import sys, fewdim; from tests.support.samples import parts; "
        "fewdim.fit(parts(), target='size', features=['a', 'b'], reducer='none', "
        "network='linear').save(sys.argv[1])"
    )
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([sys.executable, "-c", script, file.name], check=True)
        return fewdim.load(file.name)


def tensor_bodies():
    def body(*inputs, binary=b"", **more):
        return json.dumps({"inputs": inputs, **more}).encode() + b"\n" + binary

    def packed(name, datatype, shape, size):
        sizes = {"binary_data_size": size}
        return {"name": name, "shape": shape, "datatype": datatype, "parameters": sizes}

    outputs = [{"name": "intervals", "parameters": {"binary_data": True}}, {"name": "transform"}]
    columns = packed("a", "BYTES", [1], 7), packed("b", "INT16", [1, 1], 2)
    return [
        body(packed("x", "FP64", [2, 2], 32), binary=struct.pack("<4d", 1, 2, 3, 4)),
        body(packed("x", "FP16", [2], 4), binary=struct.pack("<2e", 1, 2), outputs=outputs),
        body(*columns, binary=struct.pack("<I3sh", 3, b"1.5", 2), id="7"),
        body({"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [[1, 2.5]]}),
        body(
            {"name": "x", "shape": [2], "datatype": "BYTES", "data": ["1", "null"]}
            | {"parameters": {"content_type": "pd_json"}},
            parameters={"level": 0.5, "binary_data_output": True},
        ),
    ]


TEXTS = [
    b'id,850,852,fat\n"a, 1",0.5,<0.05,12%\nb,-999,1e3,NA\nTotal,1,2,3\n',
    "Report\r\n\r\nDate;Time;Größe\r\n;;m³\r\n1.2.2024;10:00;1.234,5\r\n".encode("cp1252"),
    b"# note\nx\ty\tkind\nc\tc\td\n\t\tclass\n1\t2\tyes\n3\t?\tno\n",
    b"  t   flow\n 2024-01-01T00:00Z  3 kg\n 2024-01-02T00:00Z  Bad\n",
]
ARFF = b"""% note
@relation r
@attribute 'a b' numeric
@attribute kind {x,'y z'}
@attribute day date "yyyy-MM-dd"
@attribute text string
@data
"""
ARFFS = [ARFF + b"1.5,x,2024-01-02,'it\\'s'\n?,'y z',?,b\n", ARFF + b"{0 1, 1 x}\n{3 'b'}, {2}\n"]
ROWS = [
    b'{"columns": ["b", "a"], "rows": [[1, 2.5], [3e2, -4]]}',
    b'{"rows": [{"a": "1,5", "b": null}]}',
    b'{"rows": {"a": [1, NaN], "b": [true, 2]}}',
]
# Each parser, and what makes its first inputs. `files` finds the format by itself.
PARSERS = {
    "delimited": (partial(table, format="csv"), TEXTS.copy),
    "arff": (partial(table, format="arff"), ARFFS.copy),
    "files": (table, (TEXTS + ARFFS + ROWS).copy),
    "model": (model, stored_models),
    "tensors": (tensors, tensor_bodies),
    "rows": (rows, ROWS.copy),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=PARSERS)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--seeds", nargs="*", default=[], help="folders of more first inputs")
    parser.add_argument("--faults", type=Path, default=Path("faults"))
    options = parser.parse_args()
    parse, make_seeds = PARSERS[options.parser]

    def attempt(content):
        try:
            parse(content)
        except FewdimError:
            pass
        except Exception as error:
            ours = [f for f in traceback.extract_tb(error.__traceback__) if "fewdim" in f.filename]
            place = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}" if ours else "result"
            if not (path := options.faults / f"{type(error).__name__}-{place}").exists():
                path.write_bytes(content)
                print(f"Fault saved as {path}: {error!r}", flush=True)

    if parse in (tensors, rows):
        predictor()
    (corpus := options.faults / f"corpus-{options.parser}").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(make_seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={options.seconds}", "-timeout=30", "-rss_limit_mb=2048"]
    output = ["-verbosity=0", "-print_final_stats=1", f"-artifact_prefix={options.faults}/"]
    atheris.Setup([sys.argv[0], *limits, *output, str(corpus), *options.seeds], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
