"""Whatever a page names exists: other pages, headings, commands, options and columns."""

import re
from itertools import pairwise

import pytest
from support.commands import every_command
from support.manual import PAGES, ROOT, fenced, tokens

from forestock.data.contracts import CONTRACTS
from forestock.training.demand.catalogue import MODEL_NAMES


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = (text for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", text.content.lower()).replace(" ", "-") for text in headings}


def links(page):
    """Each target in the repository, with its anchor."""
    for token in tokens(page):
        target = token.attrGet("href") or token.attrGet("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def commands(page):
    """What follows each `forestock` in the page's code."""
    code = "\n".join([*spans(page), *fenced(page, "sh", "console", "text", "")])
    return re.findall(r"(?<![\w/.-])forestock ([^\n#&|;)]*)", code.replace("\\\n", " "))


def options_of(command):
    return {
        "--help",
        *(name for each in command.params for name in each.opts + each.secondary_opts),
    }


def unknown_in(words):
    """Those of the words after `forestock` that are no command or option."""
    path = ()
    for word in words:
        if not (hasattr(every_command()[path], "commands") and re.fullmatch("[a-z][a-z-]*", word)):
            break
        if (path := (*path, word)) not in every_command():
            return [word]
    named = re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))
    return [option for option in named if option not in options_of(every_command()[path])]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_hold(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {ROOT / page for page in PAGES[1:]} <= {path for path, _ in links("README.md")}


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    assert {line: unknown for line in commands(page) if (unknown := unknown_in(line.split()))} == {}


@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/benchmarks.md"])
def test_an_option_that_is_named_alone_belongs_to_a_command(page):
    alone = {span.split()[0] for span in spans(page) if span.startswith("--")}
    assert alone <= set().union(*map(options_of, every_command().values()))


def test_every_command_is_in_the_manual():
    written = "\n".join(line for page in PAGES for line in commands(page))
    names = (" ".join(words) for words in every_command())
    assert [name for name in names if not re.search(rf"^{name}\b", written, re.M)] == []


@pytest.mark.parametrize(
    ("line", "unknown"),
    [("alerts mute 1", ["mute"]), ("run --horizon 3", ["--horizon"]), ("ingest [--undo N]", [])],
)
def test_a_command_that_does_not_exist_is_noticed(line, unknown):
    assert unknown_in(line.split()) == unknown


@pytest.mark.parametrize("table", sorted(set(CONTRACTS) - {"risk_snapshots"}))
def test_a_table_is_listed_with_exactly_its_columns(table):
    row = re.search(rf"^\| `{table}` \|(.*?)\|(.*?)\|", (ROOT / "docs/tables.md").read_text(), re.M)
    required, optional = (re.findall(r"\w+", cell) for cell in row.groups())
    prose = {"and", "one", "of", "or", "the", "other", "two"}
    assert {*required, *optional} - prose == set(CONTRACTS[table].columns)
    assert set(CONTRACTS[table].required) <= set(required)


def test_every_demand_model_is_described():
    assert set(MODEL_NAMES) <= set(spans("docs/models/demand.md"))
