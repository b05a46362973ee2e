"""`process_files`: a result file for each audio file."""

import io
import json
import math
import os
import shutil
import tempfile
import uuid
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Literal, NamedTuple

import pyarrow as pa
from pyarrow import fs
from pyspark.sql import DataFrame, SparkSession

from pulseline._native import Error
from pulseline.spark._audio import RESULT_SUFFIXES, run_file
from pulseline.spark._listing import Folder, find, open_folder
from pulseline.spark._parcel import Parcel, PipelineOrPath, pack

ERROR_REPORT = "errors.jsonl"
# Says which pipeline made a folder's results.
STAMP = ".pulseline.json"
# A task's share of the input, once every core has a task.
TASK_BYTES = 64 << 20

Files = dict[PurePosixPath, fs.FileInfo]


class Outcome(NamedTuple):
    path: str
    status: Literal["done", "skipped", "failed"]
    result: str | None = None
    message: str | None = None


def process_files(
    spark: SparkSession, glob: str | os.PathLike[str], pipeline: PipelineOrPath, out: str | os.PathLike[str]
) -> DataFrame:
    """Runs each audio file through the pipeline, and writes its first output into the folder `out`.

    A file whose result is there already is skipped. A bad file stops no other, and is listed in
    `out`/errors.jsonl. The work is done when this returns.

    Args:
        glob: A pattern such as "calls/**/*.wav", or a folder. It and `out` are URIs, or paths that the
            driver and every executor can reach.

    Returns:
        A row for each file: its `path`, its `status` (done, skipped or failed), the path of its `result`,
        and a `message` with the error or any warning.
    """
    batch, tasks, outcomes = prepare(os.fspath(glob), pack(pipeline), os.fspath(out))
    if tasks:
        shares = share_out(tasks, spark.sparkContext.defaultParallelism)
        outcomes += spark.sparkContext.parallelize(shares, len(shares)).flatMap(batch.run).collect()
    outcomes.sort(key=lambda outcome: outcome.path)

    failures = [{"path": each.path, "message": each.message} for each in outcomes if each.status == "failed"]
    _put(batch.out, ERROR_REPORT, io.BytesIO("".join(json.dumps(row) + "\n" for row in failures).encode()))
    if failures:
        report = batch.out.show(ERROR_REPORT)
        warnings.warn(f"{len(failures)} of {len(outcomes)} files failed; see {report}", stacklevel=2)
    columns = [pa.array(column, pa.string()) for column in zip(*outcomes)]
    return spark.createDataFrame(pa.table(columns, names=Outcome._fields))


@dataclass(frozen=True)
class FileBatch:
    parcel: Parcel
    source: Folder
    out: Folder

    def run(self, names: Iterable[PurePosixPath]) -> list[Outcome]:
        return [self._run_one(name) for name in names]

    def _run_one(self, name: PurePosixPath) -> Outcome:
        path = self.source.show(name)
        with tempfile.TemporaryFile() as draft:
            try:
                with self._open(name) as source:
                    suffix, notes = run_file(self.parcel, name.name, source, draft)
            except Error as error:
                return Outcome(path, "failed", message=str(error))
            # A failure to write is no fault of the file. It fails the task, which Spark then tries again.
            _put(self.out, name.with_suffix(suffix), draft)
        return Outcome(path, "done", self.out.show(name.with_suffix(suffix)), ". ".join(notes) or None)

    def _open(self, name: PurePosixPath) -> IO[bytes]:
        try:
            return io.BufferedReader(self.source.store.open_input_file(self.source.locate(name)), 1 << 20)
        except OSError as error:
            remedy = "check that its name is UTF-8, and that every executor may read it"
            raise Error(f"cannot read the file ({error}); {remedy}") from None


def prepare(glob: str, parcel: Parcel, out: str) -> tuple[FileBatch, Files, list[Outcome]]:
    """The batch, the files that it has to run, and what becomes of the others."""
    if len(inputs := parcel.open().inputs) > 1:
        raise Error(f"the pipeline has the inputs {list(inputs)}, and a file is one; use process() for it")
    source, files = find(glob)
    target = open_folder(out)
    if source.show("") == target.show(""):
        raise Error(f"{out}: the inputs are in this folder; give the results one of their own")
    if source.scheme == target.scheme and target.path.is_relative_to(source.path):
        files = {
            name: info for name, info in files.items() if target.path not in (source.path / name).parents
        }
    if not files:
        raise Error(f"{glob}: no file matches; check the pattern, in which ** stands for any folders")
    _claim(target, parcel)

    present, paths = target.files(), {source.show(name) for name in files}
    stems = Counter(name.with_suffix("") for name in files)
    tasks, outcomes = {}, []
    for name, info in files.items():
        path, results = source.show(name), [name.with_suffix(suffix) for suffix in RESULT_SUFFIXES]
        if stems[name.with_suffix("")] > 1 or paths.intersection(map(target.show, results)):
            message = "its result would have the name of another file's, or of an input; rename one of them"
            outcomes.append(Outcome(path, "failed", message=message))
        elif done := [each for each in results if each in present and present[each].mtime >= info.mtime]:
            outcomes.append(Outcome(path, "skipped", target.show(done[0])))
        else:
            tasks[name] = info
    return FileBatch(parcel, source, target), tasks, outcomes


def share_out(files: Files, cores: int) -> list[list[PurePosixPath]]:
    """Deals the files, largest first, to a whole number of tasks a core."""
    rounds = max(1, math.ceil(sum(info.size for info in files.values()) / (TASK_BYTES * cores)))
    names, tasks = sorted(files, key=lambda name: -files[name].size), min(rounds * cores, len(files))
    return [names[task::tasks] for task in range(tasks)]


def _claim(out: Folder, parcel: Parcel) -> None:
    """Another pipeline's results must not pass for this one's."""
    pipeline = parcel.open()
    stamp = {
        "version": 1,
        "identity": f"{pipeline._native.identity:016x}",
        "output": next(iter(pipeline.outputs)),
        "parameters": dict(pipeline.parameters),
    }
    if not out.store.get_file_info(out.locate(STAMP)).is_file:
        return _put(out, STAMP, io.BytesIO(json.dumps(stamp).encode()))
    with out.store.open_input_stream(out.locate(STAMP)) as file:
        if json.loads(file.read()) != stamp:
            raise Error(f"{out.show('')}: it has another pipeline's results; give this one a new folder")


def _put(folder: Folder, name: PurePosixPath | str, contents: IO[bytes]) -> None:
    """The file appears whole or not at all, even if two attempts of a task write it at once."""
    parent = PurePosixPath(name).parent
    draft = folder.locate(parent / f".pulseline-{uuid.uuid4().hex}.part")
    folder.store.create_dir(folder.locate(parent))
    contents.seek(0)
    with folder.store.open_output_stream(draft) as file:
        shutil.copyfileobj(contents, file, 1 << 20)
    folder.store.move(draft, folder.locate(name))
