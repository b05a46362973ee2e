"""The README and the manual, and the blocks of code in them."""

import re
from dataclasses import dataclass

from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorial*.md"))
DEFAULT_ADDRESS = "127.0.0.1:8700"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def parts(self):
        """A shell's commands, which go on after a backslash or a pipe. Any other block is one part."""
        if self.language != "sh":
            return [self.text]
        commands = re.split(r"(?<![\\|])\n", self.text)
        return [command for command in commands if command.strip() and not command.startswith("#")]


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page.name, text.count("\n", 0, it.start()) + 1, *it.groups()) for it in FENCE.finditer(text)
    ]


# A tutorial's blocks make sense only in order, so test_tutorials.py runs those.
BLOCKS = [block for page in PAGES if page not in TUTORIALS for block in blocks_of(page)]


def block_with(text):
    (block,) = (block for block in BLOCKS if text in block.text)
    return block
