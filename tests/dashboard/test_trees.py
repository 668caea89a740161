from hypothesis import given, settings
from hypothesis import strategies as st

from github_app.dashboard.trees import MAX_GUIDES, tree_rows
from ledger.work import Change

SIGNS = {"through": "│", "blank": " ", "fork": "├", "last": "└"}


def rows(parents):
    changes = [Change(repo=1, number=n, is_node=True, parent=p) for n, p in parents.items()]
    return tree_rows(changes)


def drawn(parents):
    return ["".join(map(SIGNS.get, row.guides)) + str(row.change.number) for row in rows(parents)]


def test_children_hang_from_their_parents_and_the_newest_stack_is_first():
    parents = {1: None, 2: 1, 3: 2, 4: 1, 5: 4, 6: None}

    assert drawn(parents) == ["6", "1", "├2", "│└3", "└4", " └5"]


def test_a_change_whose_parent_has_landed_is_a_root():
    assert drawn({2: 1, 3: 2}) == ["2", "└3"]


def test_a_circle_is_drawn_once():
    assert drawn({1: 2, 2: 1, 3: 3}) == ["1", "└2", "3"]


def test_a_very_deep_stack_is_not_indented_off_the_page():
    deep = rows({number: number - 1 for number in range(1, 2001)})

    assert [row.change.number for row in deep] == list(range(1, 2001))
    assert len(deep[-1].guides) == MAX_GUIDES


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.integers(1, 9), st.none() | st.integers(1, 9)))
def test_every_change_is_drawn_exactly_once(parents):
    assert sorted(row.change.number for row in rows(parents)) == sorted(parents)
