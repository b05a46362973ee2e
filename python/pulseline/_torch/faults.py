"""Turns what goes wrong inside PyTorch into one line that names the user's own code."""

import contextlib
import ctypes
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

TORCH, OURS, STANDARD = (Path(file).parent for file in (torch.__file__, __file__, traceback.__file__))
_EXPORTING = threading.Lock()
_C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """An exporter that fails prints its whole graph, and from C++, so the descriptors are muted too."""
    with _EXPORTING, open(os.devnull, "w") as null, contextlib.ExitStack() as undo:
        _C_LIBRARY.fflush(None)
        for descriptor, stream in ((1, sys.__stdout__), (2, sys.__stderr__)):
            if stream is None or stream.closed:
                continue
            stream.flush()
            kept = os.dup(descriptor)
            undo.callback(os.close, kept)
            undo.callback(os.dup2, kept, descriptor)
            undo.callback(stream.flush)
            os.dup2(null.fileno(), descriptor)
        undo.callback(_C_LIBRARY.fflush, None)  # Or what C++ has buffered would come out later.
        undo.enter_context(contextlib.redirect_stdout(null))
        undo.enter_context(contextlib.redirect_stderr(null))
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        yield


def _users_line(stack: Iterable[tuple[str, int | None]]) -> str:
    """Such as " at model.py:12", for the innermost line of the module's own. `stack` begins innermost."""
    for file, line in stack:
        path = Path(file)
        if path == OURS / "call.py":
            break
        if path.parent not in (OURS, STANDARD) and not path.is_relative_to(TORCH):
            return f" at {file}:{line}"
    return ""


def line_in_trace(stack: str) -> str:
    """A trace keeps Python's stack for each node, as lines of "model.py(12): forward"."""
    return _users_line((file, int(line)) for file, line in re.findall(r"^(.+)\((\d+)\): \S+$", stack, re.M))


def line_in_traceback(fault: BaseException) -> str:
    frames = traceback.extract_tb(fault.__traceback__)
    return _users_line((frame.filename, frame.lineno) for frame in reversed(frames))


def summary(fault: BaseException) -> str:
    """The first sentence. What follows is advice for PyTorch's own users, or a graph."""
    text = re.sub(r"\x1b\[\d*m", "", str(fault)).strip()
    sentence = re.split(r"\n|\.\s|\s*\[Caused by", text)[0].rstrip(".")
    return (sentence if len(sentence) <= 200 else f"{sentence[:200]}...") or type(fault).__name__


def describe_export(name: str, fault: BaseException) -> str:
    """For a module that PyTorch fails to export."""
    what, line = "it", line_in_traceback(fault)
    # The node that a trace's exporter had reached is in no exception, but it is a local of the failed call.
    # The first frame is still running, and a look at its locals would keep the fault alive.
    for frame, _ in list(traceback.walk_tb(fault.__traceback__))[1:]:
        if isinstance(node := frame.f_locals.get("node"), torch.Node):
            what, line = node.kind(), line_in_trace(node.sourceRange())
            break
    if isinstance(fault, ImportError) or isinstance(fault.__cause__, ImportError):
        remedy = "run: pip install 'pulseline[torch]'"
    else:
        remedy = "write that part with other ops, or try a newer PyTorch"
    cause = "" if type(fault).__name__ == "UnsupportedOperatorError" else f" ({summary(fault)})"
    return f"{name}{line}: PyTorch cannot export {what}{cause}; {remedy}"
