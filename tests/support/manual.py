"""The README and the docs, parsed as Markdown."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]


@cache
def tokens(page):
    """Its blocks, each followed by what is inline in it."""
    blocks = MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fenced(page, *languages):
    return [
        token.content for token in tokens(page) if token.type == "fence" and token.info in languages
    ]


def shell_commands(block):
    """The words of each command, without comments."""
    lines = block.replace("\\\n", " ").splitlines()
    parts = (part for line in lines for part in re.split(" && ", line))
    return [words for part in parts if (words := shlex.split(part, comments=True))]
