"""Times pulseline against its peers. A full run rewrites the figures in the manual and the README."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from harness.arena import Arena
from harness.engine import Engine
from harness.faults import Unavailable
from harness.findings import Omission
from harness.machine import ONE_CORE, describe_hardware, describe_software, running_on
from harness.rounds import QUICK, THOROUGH
from models.downloads import default_cache
from models.files import Files
from report.chart import draw_chart
from report.page import block_names, fill
from report.results import Results
from report.tables import blocks, figures
from rows import ROWS

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
MEMORY = Path("/dev/shm")


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    usage = "%(prog)s [FOLDER] [ROW ...] [FLAG ...]"
    parser = argparse.ArgumentParser("scripts/bench", usage, __doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        metavar="FOLDER, ROW",
        help="a folder whose models/ holds published files; then only the rows whose names start so: "
        + " ".join(ROWS),
    )
    add("--quick", action="store_true", help="take rough figures, from one short round")
    add("--write", action="store_true", help="rewrite the page after --quick or some rows, too")
    add("--page", type=existing, default=PAGE, help="rewrite this copy of the page, and not the README")
    add("--pulseline", type=existing, metavar="BINARY", default=str(ROOT / "build/release/bin/pulseline"))
    add("--nam-core", type=existing, metavar="BINARY", help="a driver of NeuralAmpModelerCore")
    add("--neuralaudio", type=existing, metavar="BINARY", help="a driver of NeuralAudio")
    add("--first-release", type=existing, metavar="BINARY", help="pulseline 0.1.0, for the rows against it")
    arguments = parser.parse_intermixed_args()

    arguments.folder = None
    if arguments.rows and ("/" in arguments.rows[0] or Path(arguments.rows[0], "models").is_dir()):
        arguments.folder = Path(arguments.rows.pop(0)).resolve()
        if not (arguments.folder / "models").is_dir():
            parser.error(f"{arguments.folder} has no models/; name the folder above the published files")
    arguments.write |= not arguments.rows and not arguments.quick
    if arguments.write and not block_names(arguments.page):
        parser.error(f"{arguments.page} marks no place for figures; start from a copy of docs/performance.md")
    return arguments


def select(prefixes: list[str]) -> list[str]:
    chosen = set()
    for prefix in prefixes or [""]:
        # A whole name stands for itself: a2@1 is not a2@16.
        names = [prefix] if prefix in ROWS else [name for name in ROWS if name.startswith(prefix)]
        if not names:
            sys.exit(f"No row starts with '{prefix}'. The rows are: {' '.join(ROWS)}")
        chosen.update(names)
    return [name for name in ROWS if name in chosen]


def measure(arena: Arena, names: list[str], into: Results) -> list[str]:
    """Returns the failures. One row's does not stop the others."""
    failures = []
    with running_on(ONE_CORE):
        for number, name in enumerate(names, start=1):
            print(f"[{number}/{len(names)}] {name}", file=sys.stderr)
            try:
                into.rows[name] = list(ROWS[name](arena))
            except Unavailable as reason:
                into.rows[name] = [Omission(str(reason))]
            except Exception as failure:  # Each peer raises errors of its own.
                into.rows[name] = [Omission("it failed")]
                failures.append(f"{name}: {failure}")
    return failures


def results_to_update(page: Path, hardware: str) -> Results:
    stored = page.with_suffix(".json")
    if not stored.exists() or (results := Results.read(stored)).hardware != hardware:
        sys.exit(f"{page.name} has no figures from this machine to add rows to; measure every row first")
    return results


def publish(results: Results, page: Path) -> None:
    """The page is made from the stored digits, so that rows which are not measured again never change."""
    stored = page.with_suffix(".json")
    results.write(stored)
    results = Results.read(stored)
    chart = page.with_suffix(".svg")
    draw_chart(results, chart)
    texts = blocks(results) | {"chart": f"![Each peer's time over pulseline's]({chart.name})"}
    for path in [page, ROOT / "README.md"] if page == PAGE else [page]:
        fill(path, texts)
        print(f"Rewrote {path}", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    names = select(arguments.rows)
    hardware = describe_hardware()
    is_update = arguments.write and len(names) < len(ROWS)
    older = results_to_update(arguments.page, hardware) if is_update else None
    software = describe_software(
        {
            "pulseline": arguments.pulseline,
            "NAM Core": arguments.nam_core,
            "NeuralAudio": arguments.neuralaudio,
        }
    )
    results = Results(hardware, software, rough=names if arguments.quick else [])
    programs = {
        "--nam-core": arguments.nam_core,
        "--neuralaudio": arguments.neuralaudio,
        "--first-release": arguments.first_release,
    }

    # In memory no disk is timed, but a container's /dev/shm is too small for the models.
    has_room = shutil.disk_usage(MEMORY).free > 1.5e9
    with tempfile.TemporaryDirectory(dir=MEMORY if has_room else None) as scratch:
        engine = Engine(arguments.pulseline, Path(scratch))
        files = Files(arguments.folder, default_cache(), engine.scratch)
        failures = measure(
            Arena(engine, files, QUICK if arguments.quick else THOROUGH, programs), names, results
        )

    print("\n\n".join(filter(None, figures(results).values())))
    if arguments.write:
        publish(older.updated(results, ROWS) if older else results, arguments.page)
    if failures:
        sys.exit("\n".join(["", *failures]))


if __name__ == "__main__":
    main()
