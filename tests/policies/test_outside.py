import pytest

from policies.runs.outside import submodule_repository


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://github.com/Acme/Lib.git", "acme/lib"),
        ("https://token@GitHub.com/acme/lib/", "acme/lib"),
        ("git@github.com:acme/lib.js.git", "acme/lib.js"),
        ("ssh://git@github.com:22/acme/lib", "acme/lib"),
        ("../lib", "acme/lib"),
        ("../../other/lib.git", "other/lib"),
        ("../../../lib", None),
        ("./lib", None),
        ("https://github.com.example.com/acme/lib", None),
        ("https://github.com/acme/..", None),
        ("https://github.com/acme/lib/issues", None),
        ("/srv/acme/lib", None),
        ("", None),
    ],
)
def test_a_submodule_is_only_ever_a_repository_on_this_github(url, name):
    assert submodule_repository(url, "acme/app", "github.com") == name
