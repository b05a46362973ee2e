"""Times pulseline against its peers. A full run rewrites the figures and chart of docs/performance.md."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from chart import draw_chart
from contests import Contest, all_contests
from corpus import Corpus
from duels import DUELS, Arena
from engine import Engine, Failure
from machine import ONE_CORE, describe_hardware, describe_software, running_on
from peers import Unavailable
from peers.tract_pulsed import pulsify
from race import race
from report import Figures, markdown, rewrite_page
from rounds import QUICK, THOROUGH, Effort
from scaling import STUDIES

ROOT = Path(__file__).resolve().parent.parent

Rows = dict[str, Callable[[], None]]


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("corpus", type=existing, help="the folder of cases.json, models/, pipelines/ and signals/")
    add("rows", nargs="*", help="only print the rows whose names start so: a2, a2@64, silero, streams, duel")
    add("--quick", action="store_true", help="only print rough figures, from fewer and shorter rounds")
    add("--pulseline", type=existing, metavar="BINARY", default=str(ROOT / "build/release/bin/pulseline"))
    add("--nam-core", type=existing, metavar="BINARY", help="a driver of NeuralAmpModelerCore")
    add("--neuralaudio", type=existing, metavar="BINARY", help="a driver of NeuralAudio")
    add("--first-release", type=existing, metavar="BINARY", help="pulseline 0.1.0, for the duels against it")
    add("--page", type=existing, default=ROOT / "docs/performance.md", help="the page to rewrite")
    arguments = parser.parse_intermixed_args()
    if not (arguments.corpus / "cases.json").exists():
        parser.error(f"{arguments.corpus} has no cases.json; name the corpus's folder")
    return arguments


def list_rows(engine: Engine, corpus: Corpus, contests: list[Contest], effort: Effort, into: Figures) -> Rows:
    """Each row's name, and the function that measures it."""

    def run_contest(contest: Contest) -> None:
        into.results.append(race(engine, contest, effort))

    def run_study(name: str) -> None:
        into.changes.extend(STUDIES[name](engine, corpus, effort))

    def load_everything() -> None:
        into.load_seconds = {name: engine.load_seconds(words) for name, words in corpus.pipelines().items()}

    def try_tract() -> None:
        for model in corpus.onnx_models().values():
            try:
                pulsify(model, pulse=1280)  # A multiple of every model's stride.
            except Unavailable as reason:
                into.tract_refusals[model.file.name] = str(reason)

    return {
        **{contest.work.name: partial(run_contest, contest) for contest in contests},
        **{name: partial(run_study, name) for name in STUDIES},
        "loading": load_everything,
        "tract-refusals": try_tract,
    }


def list_duels(arena: Arena, into: Figures) -> Rows:
    def run_duel(name: str) -> None:
        if duel := DUELS[name](arena):
            into.duels.append(duel)
        else:
            print("Left out: it needs --first-release.", file=sys.stderr)

    return {name: partial(run_duel, name) for name in DUELS}


def select(rows: Rows, prefixes: list[str]) -> Rows:
    chosen: Rows = {}
    for prefix in prefixes:
        # A whole name stands for itself: a2@1 is not a2@16.
        names = [prefix] if prefix in rows else [name for name in rows if name.startswith(prefix)]
        if not names:
            sys.exit(f"No row starts with '{prefix}'. The rows are: {' '.join(rows)}")
        chosen |= {name: rows[name] for name in names}
    return chosen or rows


def measure(rows: Rows) -> list[str]:
    """Returns the faults. One row's does not stop the others."""
    faults = []
    with running_on(ONE_CORE):
        for number, (name, measure_row) in enumerate(rows.items(), start=1):
            print(f"[{number}/{len(rows)}] {name}", file=sys.stderr)
            try:
                measure_row()
            except Failure as failure:
                faults.append(f"{name}: {failure}")
    return faults


def disagreements(figures: Figures) -> list[str]:
    return [
        f"{result.work.name}: the outputs of {rival.name} differ from ours"
        for result in figures.results
        for rival, lead in result.leads.items()
        if not lead.agrees
    ]


def main() -> None:
    arguments = parse_arguments()
    corpus = Corpus(arguments.corpus)
    players = {"NAM Core": arguments.nam_core, "NeuralAudio": arguments.neuralaudio}
    figures = Figures()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        engine = Engine(arguments.pulseline, Path(scratch))
        contests = all_contests(corpus, players, engine.scratch)
        effort = QUICK if arguments.quick else THOROUGH
        rows = list_rows(engine, corpus, contests, effort, figures)
        if arguments.rows:  # The duels have a page of their own, so a full run leaves them out.
            first_release = arguments.first_release and Engine(arguments.first_release, engine.scratch)
            rows |= list_duels(Arena(engine, corpus, effort, first_release), figures)
        faults = measure(select(rows, arguments.rows)) + disagreements(figures)

    print(markdown(figures))
    if faults:
        sys.exit("\n".join(["", *faults]))
    if not arguments.rows and not arguments.quick:
        chart = arguments.page.with_suffix(".svg")
        draw_chart(figures.results, chart)
        rewrite_page(arguments.page, figures, chart, describe_hardware(), describe_software(engine, players))


if __name__ == "__main__":
    main()
