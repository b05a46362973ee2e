"""Every ratio against a peer, as a bar chart."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from harness.findings import Comparison
from matplotlib.figure import Figure

from report.results import Results
from report.tables import STYLES, ratio

STYLE: dict[Any, object] = {
    "font.size": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "pulseline",  # The same figures give the same file.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
}
WIN, LOSS = "#1f5fa8", "#e08214"


def label(line: Comparison) -> str:
    pulse = f" at {line.pulse:,}" if line.pulse else ""
    return f"{line.work}{pulse}  vs  {line.rival}".replace("`", "")


def draw_chart(results: Results, path: Path) -> None:
    panels: dict[str, list[Comparison]] = {}
    for line in results.each(Comparison):
        if line.rival and STYLES[line.table].has_peers:
            panels.setdefault(STYLES[line.table].title, []).append(line)
    heights = [len(lines) for lines in panels.values()]

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8.5, 0.5 + 0.35 * len(panels) + 0.15 * sum(heights)), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, lines) in zip(column, panels.items()):
            ratios = np.array([ratio(line) for line in lines])
            # Bars grow from 1x, where the two are level.
            axes.barh(range(len(lines)), ratios - 1, left=1, color=np.where(ratios < 1, LOSS, WIN))
            axes.axvline(1, color="black", linewidth=0.8)
            axes.set_title(title)
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}x")
            axes.use_sticky_edges = False
            axes.grid(axis="x", color="#e5e5e5")
            axes.set_yticks(range(len(lines)), map(label, lines))
            axes.set_ylim(len(lines) - 0.4, -0.6)
            axes.tick_params(left=False)
        column[-1].set_xlabel("The peer's time over pulseline's, on one thread")
        figure.savefig(path, metadata={"Date": None, "Creator": None})
