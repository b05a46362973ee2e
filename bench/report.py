"""The figures as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from duels import Duel
from race import Result
from scaling import Change

BEGIN = "<!-- scripts/bench writes from here -->"
END = "<!-- to here -->"


@dataclass
class Figures:
    results: list[Result] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    duels: list[Duel] = field(default_factory=list)
    load_seconds: dict[str, float] = field(default_factory=dict)
    tract_refusals: dict[str, str] = field(default_factory=dict)


def table(columns: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` maps each heading to its alignment, `<` or `>`. It is padded to read well on a terminal."""
    body = list(rows)
    widths = [max(3, *map(len, cells)) for cells in zip(columns, *body)]
    rule = [
        "-" * (width - 1) + (":" if side == ">" else "-") for side, width in zip(columns.values(), widths)
    ]
    return "\n".join(
        "| " + " | ".join(f"{cell:{side}{n}}" for cell, side, n in zip(row, columns.values(), widths)) + " |"
        for row in (list(columns), rule, *body)
    )


def time(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ratio(value: float, target: float | None = None) -> str:
    return f"**{value:.2f}x**" if target and value < target else f"{value:.2f}x"


def peer_rows(result: Result) -> Iterator[list[str]]:
    work = [f"`{result.work.pipeline.name}`", str(result.work.pulse)]
    for rival, lead in result.leads.items():
        ratios = [ratio(lead.in_bench, rival.target), ratio(lead.in_run, rival.target)]
        distance = "" if lead.distance is None else f"{lead.distance:.0e}"
        verdict = distance if lead.agrees else f"**{distance}: disagree**"
        yield [*work, rival.name, time(lead.peer_us), *ratios, f"{rival.target:g}x", verdict]
    for rival, reason in result.absent.items():
        yield [*work, f"{rival.name}: {reason}", "", "", "", f"{rival.target:g}x", ""]


def against_peers(results: list[Result]) -> str:
    columns = {"Work": "<", "Pulse": ">", "Peer": "<"}
    columns |= dict.fromkeys(["Peer's µs", "Over `bench`", "Over `run`", "Target", "Distance"], ">")
    rows = (row for result in results for row in peer_rows(result))
    return "The peer's time over ours. A ratio in bold misses its target.\n\n" + table(columns, rows)


def own_times(results: list[Result]) -> str:
    columns = {"Work": "<"}
    columns |= dict.fromkeys(["Pulse", "`bench` µs", "99.9% µs", "`run` µs", "Loading, ms"], ">")
    rows = (
        [
            f"`{result.work.pipeline.name}`",
            str(result.work.pulse),
            *map(time, (result.bench_us, result.p999_us, result.run_us)),
            f"{1e3 * result.load_seconds:,.0f}",
        ]
        for result in results
    )
    return "Our own times for a pulse.\n\n" + table(columns, rows)


def against_itself(changes: list[Change]) -> str:
    columns = {"Work": "<", "Pulse": ">", "Change": "<"}
    columns |= dict.fromkeys(["µs before", "µs after", "Speed-up", "Target"], ">")
    rows = (
        [
            f"`{change.work.pipeline.name}`",
            str(change.work.pulse),
            change.description,
            time(change.before_us),
            time(change.after_us),
            ratio(change.speed_up, change.target),
            f"{change.target:g}x" if change.target else "flat",
        ]
        for change in changes
    )
    return "Streams, threads and quiet input, in time for one pulse of one stream.\n\n" + table(columns, rows)


def duels(results: list[Duel]) -> str:
    columns = {"Work": "<", "Pulse": ">", "Against": "<"}
    columns |= dict.fromkeys(["Our µs", "Its µs", "Ratio", "Target", "Distance"], ">")
    rows = (
        [
            duel.work,
            str(duel.pulse or ""),
            duel.rival,
            time(duel.our_us),
            time(duel.their_us),
            ratio(duel.ratio, duel.target),
            f"{duel.target:g}x",
            "" if duel.distance is None else f"{duel.distance:.0e}",
        ]
        for duel in results
    )
    return table(columns, rows)


def loading(seconds: dict[str, float]) -> str:
    slowest = max(seconds, key=seconds.__getitem__)
    return (
        f"Of the corpus's {len(seconds)} pipelines, `{slowest}` is the slowest to load: "
        f"{seconds[slowest]:.2f} s, against a target of 1 s."
    )


def refusals(reasons: dict[str, str]) -> str:
    rows = ([f"`{model}`", f"`{reason}`"] for model, reason in reasons.items())
    return table({"tract cannot pulsify": "<", "Its message": "<"}, rows)


def markdown(figures: Figures) -> str:
    parts = []
    if figures.results:
        parts += [against_peers(figures.results), own_times(figures.results)]
    if figures.load_seconds:
        parts.append(loading(figures.load_seconds))
    if figures.changes:
        parts.append(against_itself(figures.changes))
    if figures.duels:
        parts.append(duels(figures.duels))
    if figures.tract_refusals:
        parts.append(refusals(figures.tract_refusals))
    return "\n\n".join(parts)


def rewrite_page(page: Path, figures: Figures, chart: Path, hardware: str, software: list[str]) -> None:
    before, rest = page.read_text().split(BEGIN)
    _, after = rest.split(END)
    parts = [
        f"![Each peer's time over pulseline's]({chart.name})",
        markdown(figures),
        "Measured with:",
        "\n".join(f"- {line}" for line in (hardware, *software)),
    ]
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]))
