"""The results as blocks of Markdown, each under the name by which a page asks for it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.findings import Comparison, Loading, Omission, Pulses, Refusal, Table
from harness.rounds import QUICK, THOROUGH, Effort
from models.published import PUBLISHED

from report.results import Results


@dataclass(frozen=True)
class Style:
    title: str
    unit: str = "µs"
    per_microsecond: float = 1
    has_peers: bool = True


STYLES = {
    Table.SMALL_MODELS: Style("Small models"),
    Table.LARGE_MODELS: Style("Large models and layers"),
    Table.LONG_PULSES: Style("Long pulses", "ms", 1e-3),
    Table.WHOLE_CLIPS: Style("Whole clips of 10 s, with our loading", "ms", 1e-3),
    Table.SIGNAL_OPS: Style("Filters and spectra", "ns", 1e3),
    Table.ITSELF: Style("Against itself", has_peers=False),
    Table.THREADS: Style("Two threads", has_peers=False),
}

HEADLINES = [
    "a1-standard@64",
    "a2@64",
    "silero@512",
    "gtcrn@1",
    "firered-causal@1",
    "transformer@1",
    "convnext-int8@1",
    "clip-firered-causal",
]
"""The rows that the README shows."""


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A heading that starts with `>` is aligned right. Empty columns are left out."""
    kept = [cells for cells in zip(columns, *rows) if any(cells[1:])]
    padded = []
    for heading, *cells in kept:
        side, heading = ">" if heading.startswith(">") else "<", heading.removeprefix(">")
        width = max(3, *map(len, [heading, *cells]))
        rule = "-" * (width - 1) + (":" if side == ">" else "-")
        padded.append([f"{cell:{side}{width}}" for cell in (heading, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded))


def rounded(value: float) -> float:
    """To three digits, which is more than a second run repeats."""
    return float(f"{value:.3g}")


def number(value: float) -> str:
    shown = rounded(value)
    return f"{shown:,.{3 if shown < 1 else 2 if shown < 10 else 1 if shown < 100 else 0}f}"


def ratio(line: Comparison) -> float | None:
    """Of the times as they are shown, so that a reader who divides them gets the same."""
    return None if line.rival_us is None else rounded(line.rival_us) / rounded(line.our_us)


def ratio_cell(line: Comparison) -> str:
    value = ratio(line)
    if value is None:
        return ""
    text = f"{value:.{2 if value < 10 else 1}f}x"
    return f"**{text}**" if STYLES[line.table].has_peers and round(value, 2) < 1 else text


def pulse_cell(pulse: int | None) -> str:
    return f"{pulse:,}" if pulse else ""


def comparisons(results: Results, which: Table) -> str:
    style = STYLES[which]
    columns = ["Work", ">Pulse", "Against", f">Our {style.unit}", f">Its {style.unit}", ">Ratio", ">Distance"]
    rows = (
        [
            line.work,
            pulse_cell(line.pulse),
            line.rival,
            number(line.our_us * style.per_microsecond),
            "" if line.rival_us is None else number(line.rival_us * style.per_microsecond),
            ratio_cell(line),
            "" if line.distance is None else f"{line.distance:.0e}",
        ]
        for line in results.each(Comparison)
        if line.table == which
    )
    return table(columns, rows)


def headlines(results: Results) -> str:
    rows = (
        [
            line.work + (", a clip of 10 s with our loading" if line.table == Table.WHOLE_CLIPS else ""),
            pulse_cell(line.pulse),
            line.rival,
            ratio_cell(line),
        ]
        for name in HEADLINES
        for line in results.rows.get(name, [])
        if isinstance(line, Comparison) and line.rival
    )
    caveat = " These are rough figures, from a quick run." if set(HEADLINES) & set(results.rough) else ""
    return f"{table(['Work', '>Pulse', 'Peer', '>Ratio'], rows)}\n\nOn {results.hardware}.{caveat}"


def slow_pulses(results: Results) -> str:
    rows = (
        [it.work, pulse_cell(it.pulse), number(it.p999_us), number(it.run_us)] for it in results.each(Pulses)
    )
    return table(["Work", ">Pulse", ">99.9%, µs", ">Mean in `run`, µs"], rows)


def loading(results: Results) -> str:
    rows = ([it.work, f"{it.megabytes:.1f}", number(1e3 * it.seconds)] for it in results.each(Loading))
    return table(["Model", ">File, MB", ">Loading, ms"], rows)


def tract_refusals(results: Results) -> str:
    return table(["Model", "tract's message"], ([it.work, f"`{it.message}`"] for it in results.each(Refusal)))


def names(rows: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in rows)


def left_out(results: Results) -> str:
    rows_by_reason = defaultdict(list)
    for name, findings in results.rows.items():
        for finding in findings:
            if isinstance(finding, Omission):
                rows_by_reason[finding.reason].append(name)
    return "\n".join(f"- Left out of {names(rows)}: {reason}." for reason, rows in rows_by_reason.items())


def rounds(effort: Effort) -> str:
    return f"{effort.rounds} round{'s' * (effort.rounds > 1)} of {effort.seconds} s a contender"


def machine(results: Results) -> str:
    lines = [results.hardware, *(f"{name} {version}" for name, version in results.software.items())]
    if len(results.rough) < len(results.rows):
        lines.append(rounds(THOROUGH))
    if results.rough:
        which = "All rows" if len(results.rough) == len(results.rows) else names(results.rough)
        lines.append(f"**{which}: rough figures from `--quick`**, which takes {rounds(QUICK)}")
    return "\n".join(f"- {line}" for line in lines)


def published_files() -> str:
    rows = (
        [
            f"`{name}`",
            ". ".join(filter(None, [it.source.describe(), it.by_hand])),
            it.licence,
            f"`{it.sha256}`",
        ]
        for name, it in PUBLISHED.items()
    )
    # Padding would make every line as long as the longest link.
    lines = [["File", "Source", "Licence", "SHA-256"], ["---"] * 4, *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figures(results: Results) -> dict[str, str]:
    """What a run prints. A block is empty where no row fills it."""
    return {
        **{which.value: comparisons(results, which) for which in Table},
        "slow-pulses": slow_pulses(results),
        "loading": loading(results),
        "tract-refusals": tract_refusals(results),
        "machine": machine(results),
        "left-out": left_out(results),
    }


def blocks(results: Results) -> dict[str, str]:
    return figures(results) | {"headlines": headlines(results), "files": published_files()}
