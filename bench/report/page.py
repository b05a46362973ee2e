"""Fills the marked blocks of a page, and leaves its prose alone."""

import re
from collections.abc import Mapping
from pathlib import Path

BLOCK = re.compile(r"(<!-- scripts/bench: (?P<name>[\w-]+) -->\n).*?(<!-- to here -->)", re.DOTALL)


def block_names(page: Path) -> set[str]:
    return {block["name"] for block in BLOCK.finditer(page.read_text())}


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    def filled(block: re.Match[str]) -> str:
        text = blocks[block["name"]]
        return block[1] + (f"\n{text}\n\n" if text else "") + block[3]

    page.write_text(BLOCK.sub(filled, page.read_text()))
