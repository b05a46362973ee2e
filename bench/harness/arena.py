"""What every row is measured with."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from models.catalogue import MODELS
from models.files import Files

from harness.engine import Engine
from harness.faults import Unavailable
from harness.findings import Finding
from harness.rounds import Effort, Timer
from harness.workload import Workload


@dataclass(frozen=True)
class Arena:
    engine: Engine
    files: Files
    effort: Effort
    programs: Mapping[str, Path | None]
    """The other programs that rows may need, by the flag that names each."""

    def program(self, flag: str) -> Path:
        if path := self.programs[flag]:
            return path
        raise Unavailable(f"no `{flag}` was given")

    def workload(self, name: str, pulse: int, *flags: str, frames: int | None = None) -> Workload:
        model = MODELS[name]
        pipeline = file = self.files.path(model.file)
        if model.options:
            pipeline = self.engine.scratch / f"{name}.json"
            model.write_pipeline(file, pipeline)
        return Workload(model.title, pipeline, pulse, model.signals(frames), flags)

    def timer(self, work: Workload, streams: int = 1) -> Timer:
        """The median pulse of `pulseline bench`, for one stream."""
        return lambda: self.engine.bench(work, self.effort.seconds, streams).median_us / streams


Row = Callable[[Arena], Iterator[Finding]]
