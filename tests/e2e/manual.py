"""Reading the manual: its code blocks, their commands, and the output that it shows for them."""

import math
import re
from dataclasses import dataclass

from harness import ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# A here-document, or a line with those that continue it.
COMMAND = re.compile(r"^[^\n]*<<'END'\n.*?^END$|^[^#\n](?:\\\n|[^\n])*", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


@dataclass
class Block:
    language: str
    text: str
    output: str | None = None  # A block with no language shows what the one before it prints.


def blocks_of(page):
    blocks = []
    for language, text in FENCED.findall(page.read_text()):
        if language:
            blocks.append(Block(language, text))
        else:
            assert blocks and blocks[-1].output is None, f"nothing prints this:\n{text}"
            blocks[-1].output = text
    return blocks


def commands_of(block):
    return COMMAND.findall(block.text)


def checked(command):
    """For the shell. It succeeds if the command does, or ends with the status in its comment."""
    if status := re.search(r"# .*status (\d)$", command):
        return f"{{ {command}\n}} && exit 99 || test $? = {status[1]}"
    return command


def is_same_line(shown, printed):
    """Counts must be equal. Other figures differ with the processor's rounding."""
    shown, printed = (NUMBER.split(" ".join(line.split())) for line in (shown, printed))
    return shown[::2] == printed[::2] and all(
        a == b
        or (not (a + b).isdigit() and math.isclose(float(a), float(b), rel_tol=0.02, abs_tol=2e-3))
        for a, b in zip(shown[1::2], printed[1::2], strict=True)
    )


def shows(shown, printed):
    """Whether a page's lines are the printed ones. `...` stands for any number of them."""
    lines = [line for line in printed.splitlines() if line.strip()]
    places = {0}
    for line in filter(str.strip, shown.splitlines()):
        if line.strip() == "..." and places:
            places = set(range(min(places), len(lines) + 1))
        else:
            places = {k + 1 for k in places if k < len(lines) and is_same_line(line, lines[k])}
    return len(lines) in places
