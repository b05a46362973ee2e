"""Whatever users can name is kept for good. names/ lists it all."""

import inspect
import os
from pathlib import Path

import pytest
from compatibility import command_names, library_names

LISTS = [
    library_names.c_symbols,
    library_names.c_header,
    library_names.cpp_header,
    library_names.python_package,
    library_names.javascript_package,
    command_names.flags,
    command_names.reports,
    command_names.pipeline_file,
    command_names.onnx_ops,
    command_names.routes,
    command_names.messages,
    command_names.metrics,
]


@pytest.mark.parametrize("names_of", LISTS)
def test_no_name_has_gone_and_each_is_pinned(request, names_of):
    found = set(names_of(*map(request.getfixturevalue, inspect.signature(names_of).parameters)))
    path = Path(__file__).with_name("names") / f"{names_of.__name__}.txt"
    pinned = set(path.read_text().splitlines())
    if os.environ.get("PULSELINE_PIN"):
        pinned |= found
        path.write_text("".join(f"{name}\n" for name in sorted(pinned)))
    assert sorted(pinned - found) == [], "users rely on these, so they cannot go or change"
    assert sorted(found - pinned) == [], "to keep these for good: PULSELINE_PIN=1 pytest tests/compatibility"
