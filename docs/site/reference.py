"""Writes the pages that list the ops and the commands, from what the command says of itself."""

import html
import re
import subprocess
import sys
from pathlib import Path


def ask(command: str, *words: str) -> str:
    return subprocess.run([command, *words], check=True, capture_output=True, text=True).stdout


def prose(text: str) -> str:
    """The command's text marks code as Markdown does. Anything else that Markdown would act on is escaped."""
    parts = text.split("`")
    parts[::2] = (re.sub(r"[\\*_\[\]]", r"\\\g<0>", html.escape(part, quote=False)) for part in parts[::2])
    return "`".join(parts)


def op_section(command: str, op: str) -> str:
    summary, facts, *attributes = ask(command, "ops", op).strip().split("\n\n")
    lines = [f"## {op}", prose(summary.removeprefix(f"{op}: ")), prose(". ".join(facts.splitlines()) + ".")]
    for attribute in attributes:
        heading, _, meaning = attribute.strip().partition("\n")
        name, _, kind = heading.partition(" ")
        lines.append(f"`{name}` {prose(kind)}\n:   {prose(' '.join(meaning.split()))}")
    return "\n\n".join(lines)


def ops_page(command: str) -> str:
    ops = [row.split()[0] for row in ask(command, "ops").splitlines()[1:] if re.match(r"\w+  ", row)]
    preface = "Each op of a [pipeline file](../pipeline-file.md), as `pulseline ops OP` describes it."
    return "\n\n".join(["# Ops", preface, *(op_section(command, op) for op in ops)])


def commands_page(command: str) -> str:
    names = re.findall(r"^  ([a-z]+)  ", ask(command, "--help").partition("Commands:")[2], re.MULTILINE)
    preface = "What `--help` prints. [Command line](../command-line.md) explains how the flags work together."
    sections = (f"## {name}\n\n```text\n{ask(command, name, '--help').strip()}\n```" for name in names)
    return "\n\n".join(["# Commands", preface, *sections])


if __name__ == "__main__":
    binary, folder = sys.argv[1:]
    Path(folder, "ops.md").write_text(ops_page(binary) + "\n")
    Path(folder, "commands.md").write_text(commands_page(binary) + "\n")
