"""The linker silently mixes up the inline members of two types that have one name."""

import re
from collections import defaultdict

from support.paths import ROOT

FOLDERS = "api", "apps", "config", "engine", "ops", "pulse", "python", "train"


def types_defined_in(source):
    """The full names of those that other files could see."""
    namespaces = []
    for line in source.splitlines():
        if opened := re.match(r"namespace ([\w:]*) ?\{$", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (found := re.match(r"(?:struct|class|enum class) ([\w:]+)[^;<]*\{", line)) and all(namespaces):
            yield "::".join([*namespaces, found[1]])


def test_no_two_types_share_a_name():
    homes = defaultdict(set)
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*")):
        if path.suffix in (".h", ".cpp"):
            for name in types_defined_in(path.read_text()):
                homes[name].add(str(path.relative_to(ROOT)))
    assert homes["pl::Plan"] == {"pulse/plan/plan.h"}
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
