import pytest

from policies.paths.attributes import cannot_store, conversions

UTF_16 = {"working-tree-encoding": "UTF-16"}


def test_only_what_git_itself_converts_is_passed_on():
    attributes = {"text": "set", "eol": "crlf", "ident": "unset", "filter": "lfs", **UTF_16}

    assert conversions(attributes) == "text eol=crlf -ident"


@pytest.mark.parametrize(
    ("attributes", "content", "says"),
    [
        ({}, b"\xff\0", None),
        ({"filter": "unset"}, b"text", None),
        ({"filter": "lfs"}, b"text", "Git LFS"),
        ({"filter": "crypt"}, b"text", "the filter crypt"),
        (UTF_16, "é".encode(), None),
        (UTF_16, "a".encode("utf-16-le"), "not UTF-8"),
        (UTF_16, "é".encode("latin-1"), "not UTF-8"),
    ],
)
def test_what_cannot_be_stored(attributes, content, says):
    why = cannot_store("a.txt", attributes, content)

    assert why is None if says is None else says in why
