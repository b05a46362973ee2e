"""The ratios as a bar chart."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from race import Result

STYLE: dict[Any, object] = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "pulseline",  # The same figures give the same file.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}


def draw_chart(results: list[Result], path: Path) -> None:
    rows = [(r.work, rival, lead) for r in results for rival, lead in r.leads.items()]
    places = np.arange(len(rows))
    series = [
        ("pulseline bench", "#1f5fa8", -0.2, np.array([lead.in_bench for _, _, lead in rows])),
        ("pulseline run", "#9cc3e6", 0.2, np.array([lead.in_run for _, _, lead in rows])),
    ]
    targets = [rival.target for _, rival, _ in rows]

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8.5, 1 + 0.32 * len(rows)), layout="constrained")
        axes = figure.subplots()
        for label, colour, offset, ratios in series:
            # Bars grow from 1x, where the two are level.
            bars = axes.barh(places + offset, ratios - 1, height=0.38, left=1, color=colour, label=label)
            axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=7)
        axes.vlines(targets, places - 0.45, places + 0.45, color="#e08214", linewidth=1.5, label="target")
        axes.axvline(1, color="black", linewidth=0.8)

        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.use_sticky_edges = False
        axes.margins(x=0.08)
        axes.grid(axis="x", color="#e5e5e5")
        axes.set_xlabel("The peer's time over pulseline's, on one thread")
        axes.set_yticks(places, [f"{w.pipeline.stem} at {w.pulse}  vs  {rival.name}" for w, rival, _ in rows])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        figure.legend(loc="outside upper right", ncols=3, frameon=False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
