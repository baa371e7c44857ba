"""shaderdelta.toml."""

import pytest

from shaderdelta.service.templates import head_text, toolchain_text
from shaderdelta.support.errors import UserError
from shaderdelta.tracker.settings import Settings, read_settings


def read(tmp_path, content):
    path = tmp_path / "shaderdelta.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_settings(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_editors_save_it(tmp_path, encoding):
    text = 'name = "é"\r\n\r\ncorpus = "shaders"\r\ncompiler = \'.\\src\\compiler\\\'\r\ntime_limit = 5\r\n'
    expected = Settings(name="é", corpus=["shaders"], compiler="src/compiler", time_limit=5)
    assert read(tmp_path, text.encode(encoding)) == expected


def test_an_empty_file_is_a_project(tmp_path):
    assert read(tmp_path, "").model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('target = ["vega"]', "unknown key 'target'. Did you mean 'targets'?"),
        ("Verify = true", "Did you mean 'verify'?"),
        ('verify = "yes"', "'verify' must be true, false or \"never\", not 'yes'"),
        ("targets = []", "'targets' must not be empty"),
        ("time_limit = 0", "'time_limit' must be greater than 0, not 0"),
        ('name = ""', "'name' must be one line of text"),
        ('pipeline = "../x.toml"', "'pipeline' must be a path inside the repository"),
        ('\ncorpus = ["a"\nverify = true', "line 3"),
        ("a = " + "[" * 5000, "not valid TOML: maximum recursion depth"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(UserError) as raised:
        read(tmp_path, text)
    assert str(raised.value).startswith(f"{tmp_path}/shaderdelta.toml: ")
    assert message in str(raised.value)


def test_the_template_spells_out_the_defaults_and_quotes_any_path(tmp_path):
    odd = 'a "b" \\ {c} 🙂'
    text = head_text(odd, ".", [odd]) + toolchain_text("builtin", ["vega"], ["vega", "gen9"])
    assert read(tmp_path, text) == Settings(name=odd, corpus=[odd])
