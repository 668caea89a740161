import pytest

from policies.config import PolicyError, load_policy
from policies.rules.commit_style import titled


def policy(pattern):
    return load_policy(f"commits: {{title: '{pattern}'}}".encode())


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("chore: {title}", "Sort {x}\n\nWhy.", "chore: Sort {x}\n\nWhy."),
        ("chore: {title}", "fix(api)!: sort", "fix(api)!: sort"),
        ("[bot] {title} [x]", "fix: sort", "[bot] fix: sort [x]"),
    ],
)
def test_a_title_gets_the_pattern_once(pattern, text, found):
    assert titled(policy(pattern), text) == titled(policy(pattern), found) == found


@pytest.mark.parametrize("pattern", ["chore:", "{title} {title}", "{Title}"])
def test_a_pattern_without_one_place_for_the_title_is_a_mistake(pattern):
    with pytest.raises(PolicyError, match="in it once"):
        policy(pattern)
