"""The findings of a run, kept beside the page so that some rows can be measured again without the rest."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from harness.findings import Finding, Omission

Kind = TypeVar("Kind")

KINDS = {kind.__name__: kind for kind in get_args(Finding)}


@dataclass
class Results:
    hardware: str
    software: dict[str, str]
    rows: dict[str, list[Finding]] = field(default_factory=dict)
    rough: list[str] = field(default_factory=list)
    """The rows that were measured with `--quick`."""

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        rows = {
            name: [KINDS[finding.pop("kind")](**finding) for finding in findings]
            for name, findings in stored.pop("rows").items()
        }
        return cls(rows=rows, **stored)

    def write(self, path: Path) -> None:
        rows = {name: list(map(as_stored, findings)) for name, findings in self.rows.items()}
        path.write_text(json.dumps(asdict(self) | {"rows": rows}, indent=1) + "\n")

    def each(self, kind: type[Kind]) -> Iterator[Kind]:
        return (finding for row in self.rows.values() for finding in row if isinstance(finding, kind))

    def updated(self, newer: "Results", order: Iterable[str]) -> "Results":
        """With the newer rows in place of these. A row that gave no figure this time keeps what it had."""
        fresh = {
            name: findings
            for name, findings in newer.rows.items()
            if name not in self.rows or not all(isinstance(finding, Omission) for finding in findings)
        }
        merged = self.rows | fresh
        rows = {name: merged[name] for name in order if name in merged}
        rough = [name for name in rows if name in (newer if name in fresh else self).rough]
        return Results(self.hardware, self.software | newer.software, rows, rough)


def as_stored(finding: Finding) -> dict[str, Any]:
    return {"kind": type(finding).__name__} | {
        key: float(f"{value:.5g}") if isinstance(value, float) else value
        for key, value in asdict(finding).items()
    }
