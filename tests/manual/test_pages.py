"""The manual holds together, and says what the code does."""

import re

import pytest

from docs import generate
from testkit.programs import ROOT
from tests.manual.pages import PAGES, name_of, text_of

COMMANDS = dict(generate.all_commands())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert [
        (path, anchor)
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ] == []


def test_the_readme_or_the_reference_lists_every_page():
    listed = {path for index in ("README.md", "docs/reference.md") for path, _ in links_of(ROOT / index)}
    assert [name_of(page) for page in PAGES[1:] if page not in listed] == []


@pytest.mark.parametrize("page", generate.PAGES)
def test_the_reference_is_up_to_date(page):
    assert text_of(generate.FOLDER / page) == generate.text_of(page), "Run `make reference`."


def test_every_flag_and_key_is_explained():
    flags = [(name, each.name) for name, command in COMMANDS.items() for each in command.params if not each.help]
    fields = [model.model_fields for model in generate.settings_models().values()]
    assert flags + [key for each in fields for key, field in each.items() if not field.description] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_in_prose_and_recipes_exist_with_their_flags(page):
    quoted = re.findall(r"(?m)(?:`|- |run: )shaderdelta ([a-z][^`\n]*)", text_of(page))
    for words in map(str.split, quoted):
        command = COMMANDS.get(" ".join(words[:2])) or COMMANDS[words[0]]
        known = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= known, words
