"""The check and the command give one answer, and the diagram changes only with the members."""

from tests.support.lines import HOLD, MERGE, NEEDS_CI, NO_CHECKS, approve, chain, said, why


def test_every_blocker_is_named_with_who_can_clear_it(repo):
    r = repo(None, NEEDS_CI)
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower, draft=True).label(HOLD)
    upper.request_changes()

    upper.comment("/foureyes status")

    assert why(upper).splitlines() == [
        "**Why this has not merged**",
        "",
        "- Nobody has asked for it to land. The label `foureyes:merge` does that."
        " *Who can clear it: anyone with write permission.*",
        "- It is a draft. *Who can clear it: its author.*",
        "- It is held by the label `foureyes:hold`."
        " *Who can clear it: anyone with write permission.*",
        "- It is stacked on #1, which must land first. *Who can clear it: whoever can clear #1.*",
        "- Changes are requested by `reviewer`. *Who can clear it: `reviewer`.*",
        "- It needs 1 more approval. *Who can clear it:"
        " anyone with write permission who did not ask for, open or push to it.*",
        "- Required, and not finished: `ci`. *Who can clear it: CI.*",
    ]
    assert len(said(upper, why(upper))) == 1


def test_a_closed_parent_stays_in_the_diagram_of_its_child(repo):
    _, middle, top = chain(repo(None, NO_CHECKS), 3)
    middle.close()
    (drawn,) = said(top, "```mermaid")
    assert ' (closed)"] --> p1\n' in drawn and '"] --> p2\n' in drawn


def test_the_diagram_is_redrawn_only_when_the_stack_gains_or_loses_a_member(repo):
    r = repo(None, NO_CHECKS)
    alone = r.open_pull({"alone": "1"})
    lower, upper = chain(r, 2)
    sibling = r.open_pull({"c": "1"}, on=lower, title='A "quoted"] --> title')
    (drawn,) = said(upper, "```mermaid")
    assert '  p4["#4 A quoted title"] --> p2\n' in drawn
    assert alone.app_comments == []
    sibling.close()
    (drawn,) = said(upper, "```mermaid")
    assert "p4" not in drawn
    before = len(r.sim.requests)

    approve(lower, upper)
    upper.label(MERGE)

    assert r.merged == [lower, upper]
    writes = [request for request in r.sim.requests[before:] if not request.is_read]
    assert not [request for request in writes if "comments" in request.path]


def test_the_stack_is_listed_root_first_whatever_was_opened_first(repo):
    r = repo(None, NO_CHECKS)
    top, middle, root = (r.open_pull({name: "1"}) for name in "abc")

    middle.retarget(root)
    top.retarget(middle)

    for pull in (top, middle, root):
        assert len(said(pull, "**This stack lands root first:** #3, #2, #1\n")) == 1
