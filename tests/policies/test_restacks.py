import pytest

from policies.restacks import Position, next_push

BEHIND = {"asked": True, "on_trunk_tip": False}
RELEASED = {"marked": True, "released": True}
NEW_CONTENT = {"parent_open": True, "parent_has_new_content": True}
CASES = {
    "the trunk moved under one that waits": (BEHIND, None),
    "the trunk moved under the front": (BEHIND | {"is_front": True}, "restack"),
    "the front's history will not do": ({"is_front": True, "crooked": True}, "restack"),
    "new content in the parent": (NEW_CONTENT | {"asked": True}, "restack"),
    "new content under one that is not ours to move": (NEW_CONTENT, None),
    "the parent was only restacked": (BEHIND | {"parent_open": True, "on_trunk": False}, None),
    "we squashed its parent": ({"orphaned": True, "on_trunk": False}, "restack"),
    "someone else squashed its parent": ({"on_trunk": False}, None),
    "retargeted, with nothing to merge": ({"asked": True, "retargeted": True}, "restack"),
    "not released": ({"asked": True, "marked": True}, None),
    "released": (RELEASED, "release"),
    "released, and next in line": (BEHIND | RELEASED | {"eligible": True, "line_idle": True}, None),
    "released behind others": (BEHIND | RELEASED | {"eligible": True}, "release"),
    "a push would dismiss": (BEHIND | RELEASED | {"eligible": True, "rules_dismiss": True}, None),
}


@pytest.mark.parametrize(("position", "push"), CASES.values(), ids=CASES)
def test_next_push(position, push):
    assert next_push(Position(**position)) == push
