import pytest

from github_app.plain_text import plain_text
from policies.messages.markdown import block, code, details, prose


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("**Why**\n\n- One *thing*\n  more\n- `two`", "Why\n\n- One thing\n  more\n- two"),
        ("3. a\n4. b", "3. a\n4. b"),
        ("[The log](https://ci.test/1)", "The log (https://ci.test/1)"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a; b\n1; 2"),
        (details("A & B", block("x *y*")), "A & B\n\n    x *y*"),
        (prose("@dana fixes #1 in <b>*a*</b>"), "@dana fixes #1 in <b>*a*</b>"),
        (code("src/**/__init__.py"), "src/**/__init__.py"),
    ],
)
def test_markup_goes_and_peoples_text_stays(markdown, text):
    assert plain_text(markdown) == text
