"""What the docs point to is there: pages, headings, files of the tree, commands and flags."""

import re

import pytest
from compatibility.command_names import commands, flags_of
from docs.pages import FENCE, PAGES
from support.paths import ROOT

# The commands in these two are for the checkout or an older version, so only their references are checked.
ALL_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]

each_page = pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_each_file_of_the_tree_that_it_names_exists(page):
    folders = "api|apps|bench|cmake|config|docs|engine|examples|fuzz|ops"
    folders += "|plugin|pulse|python|scripts|tests|train|web"
    named = re.findall(rf"`((?:{folders})/[a-z\d_./-]+)[` ]", prose(page))
    assert [path for path in named if not (ROOT / path).exists() and "examples/models" not in path] == []


def test_each_command_that_is_shown_has_the_flags_that_it_is_given(pulseline):
    """This reaches synopses, commands in prose, and those that cannot be run here."""
    flags = {command: set(flags_of(pulseline, command)) for command in commands(pulseline)}
    for page in PAGES:
        text = page.read_text().replace("\\\n", "")
        for command, rest in re.findall(r"(?:^|`|\| )pulseline (\w+)([^`|#\n]*)", text, re.MULTILINE):
            given = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest))
            assert given <= flags.get(command, set()), f"{page.name}: pulseline {command}{rest}"
