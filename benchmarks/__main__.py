import argparse
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = (
    "ablation",
    "accuracy",
    "honesty",
    "field",
    "fitting",
    "monitoring",
    "questions",
    "routes",
    "serving",
    "shaping",
    "waiting",
)

parser = argparse.ArgumentParser(prog="benchmarks/run", description="Prints Markdown tables.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default all")
parser.add_argument("--data", type=Path, help="the folder with the field tables")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")

for part in arguments.parts or PARTS:
    print(f"\n## {part.title()}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        import_module(f"benchmarks.{part}").run(Path(scratch), arguments.data)
