"""Kill fewdim's processes at random under mixed load, then check that nothing was lost.

.venv/bin/python -m benchmarks.soak [--kills 100] [--cluster]
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fewdim_service.store.tables import file_columns
from tests.support.processes import Server, Worker, until
from tests.support.soak import VICTIMS, Soak
from tests.support.stores import S3, Postgres

NAMED = " UNION ".join(f"SELECT {c.name} FROM {c.table.name}" for c in file_columns())


def announced(victims):
    started = time.monotonic()
    for done, victim in enumerate(victims, 1):
        yield victim
        if done % 50 == 0 or done == len(victims):
            print(f"{done:,} kills in {time.monotonic() - started:,.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cluster", action="store_true", help="use PostgreSQL and S3")
    options = parser.parse_args()
    with ExitStack() as stack:
        enter = stack.enter_context
        folder, settings = Path(enter(tempfile.TemporaryDirectory())), {}
        if options.cluster:
            postgres, s3 = enter(Postgres()), enter(S3())
            settings = {"database_url": postgres.url(), "storage_url": "s3://fewdim"}
            settings["environment"] = s3.environment
        folders = [folder / name if options.cluster else folder / "data" for name in "abc"]
        api = enter(Server(folders[0], "--no-worker", **settings))
        workers = [enter(Worker(data_dir, **settings)) for data_dir in folders[1:]]

        soak = Soak(api, workers, options.seed)
        victims = random.Random(options.seed).choices(VICTIMS, (3, 3, 3, 1), k=options.kills)
        soak.run(announced(victims), pause=0.5)
        soak.audit()

        query = postgres.query if options.cluster else api.query
        stored = partial(s3.fs.find, "fewdim") if options.cluster else partial(api.files, "")
        query("UPDATE pending_files SET expires = 1")  # As if a day had passed.

        def names(files):
            return {Path(file).name for file in files if file}

        until(lambda: names(stored()) <= names(file for [file] in query(NAMED)) | {"ready"})
    for name, count in sorted(soak.counts.items()):
        print(f"{count:8,} {name}")
    print("Every job ended once, all that is listed is whole, and no stray file is left.")


if __name__ == "__main__":
    main()
