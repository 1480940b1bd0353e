"""The settings page says what the settings classes do."""

import re
import tomllib
from typing import get_args

import pytest
from pydantic import TypeAdapter
from support.manual import PAGES, ROOT, fenced

from forestock.core.settings.root import Settings, check_settings
from forestock.core.settings.section import Section


def declared():
    """Each setting's field. A table of sections, such as the routes, is a section of its own."""
    for section, outer in Settings.model_fields.items():
        for name, field in outer.annotation.model_fields.items():
            inner = (get_args(field.annotation) or [None])[-1]
            if isinstance(inner, type) and Section in inner.mro():
                yield from ((f"{section}.{name}.{n}", f) for n, f in inner.model_fields.items())
            else:
                yield f"{section}.{name}", field


def documented():
    """Each setting's default, as the page writes it."""
    page = (ROOT / "docs/settings.md").read_text()
    for section, text in re.findall(
        r"^## `\[([a-z.]+?)(?:\.[A-Z]+)?]`(.*?)(?=^## |\Z)", page, re.M | re.S
    ):
        for name, default in re.findall(r"^\| `(\w+)` \| (.+?) \| \S", text, re.MULTILINE):
            yield f"{section}.{name}", default


def test_the_page_lists_each_setting_once():
    assert sorted(name for name, _ in documented()) == sorted(name for name, _ in declared())


def test_the_page_gives_each_default():
    fields = dict(declared())
    for name, written in documented():
        if fields[name].is_required():
            assert written == "required", name
            continue
        value = None if written == "none" else tomllib.loads(f"x = {written.strip('`')}")["x"]
        default = fields[name].get_default(call_default_factory=True)
        assert TypeAdapter(fields[name].annotation).validate_python(value) == default, name


@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page, "toml")])
def test_each_example_is_accepted(page):
    for example in fenced(page, "toml"):
        assert check_settings(tomllib.loads(example)) != Settings()
