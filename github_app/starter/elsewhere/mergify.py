"""Mergify's rules. A merge here needs all that any of them asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from github_app.starter.elsewhere.carried import EVERYTHING, Carried
from github_app.starter.elsewhere.mergify_conditions import Conditions, read_conditions, remedy
from policies.config.model import MAX_PARALLEL
from policies.workflows.files import Fields, listed, mapping

_READ = {"pull_request_rules", "queue_rules", "merge_protections", "merge_queue", "shared"}
_OF_A_QUEUE = ("queue_conditions", "merge_conditions", "conditions")
_METHOD = ("merge_method", "method")
_ACTIONS = {
    "backport": "Comment `/foureyes backport BRANCH` on a pull request that has landed",
    "request_reviews": "See `approvals.reviewers` and CODEOWNERS",
    "dismiss_reviews": "An approval here never outlives the change that it was given to",
    "delete_head_branch": "GitHub has a setting for that",
    "update": "The line updates a branch when it must",
    "rebase": "The line updates a branch when it must",
}


@dataclass
class _Way:
    """One by which a pull request could merge."""

    name: str
    conditions: Conditions
    is_automatic: bool
    settings: Fields = field(default_factory=dict)


def from_mergify(data: Fields, carried: Carried) -> None:
    lost_before = len(carried.weaker)
    if "extends" in data:
        carried.lose("extends", data["extends"], "Those rules are in another repository")
    for key in sorted(data.keys() - _READ - {"extends"}):
        carried.leave(key, "has no equal")
    ways = list(_ways(data, carried))
    # What only a bot's or a release branch's rule asks for may never be reported elsewhere.
    general = [way for way in ways if way.conditions.is_general(carried.trunk)] or ways
    for way in general:
        _demand(way.conditions, carried)
        method = next((way.settings[key] for key in _METHOD if key in way.settings), None)
        if method in ("merge", "squash", "rebase"):
            carried.merge_method = carried.merge_method or method
    for protection in map(mapping, listed(data.get("merge_protections"))):
        _protection(protection, carried)
    found = (base for way in ways for base in way.conditions.bases if base != carried.trunk)
    carried.branches = list(dict.fromkeys(found))
    is_guarded = len(carried.weaker) == lost_before
    for way in ways:
        _finish(way, carried, is_guarded=is_guarded)
    parallel = str(mapping(data.get("merge_queue")).get("max_parallel_checks", ""))
    if parallel.isdecimal() and 1 <= int(parallel) <= MAX_PARALLEL:
        carried.parallel = int(parallel)


def _ways(data: Fields, carried: Carried) -> Iterator[_Way]:
    queues = {str(one.get("name")): one for one in map(mapping, listed(data.get("queue_rules")))}
    defaults = mapping(mapping(data.get("defaults")).get("actions"))

    def of_queue(queue: Fields) -> list[Any]:
        return [one for key in _OF_A_QUEUE for one in listed(queue.get(key))]

    for name, queue in queues.items():
        yield _Way(name, read_conditions(of_queue(queue)), queue.get("autoqueue") == "true", queue)
    for rule in map(mapping, listed(data.get("pull_request_rules"))):
        name, conditions = str(rule.get("name")), listed(rule.get("conditions"))
        for action, given in mapping(rule.get("actions")).items():
            settings = mapping(defaults.get(action)) | mapping(given)
            if action in ("merge", "queue"):
                first = next(iter(queues.values()), {}) if action == "queue" else {}
                queue = queues.get(str(settings.get("name")), first)
                found = read_conditions(conditions + of_queue(queue))
                yield _Way(name, found, "disabled" not in rule, queue | settings)
            elif action == "post_check" or (
                action == "review" and settings.get("type") == "REQUEST_CHANGES"
            ):
                carried.lose(name, action, "Make it a check of your CI, and require that")
            else:
                hint = f". {_ACTIONS[action]}" if action in _ACTIONS else ""
                carried.leave(name, f"has the action `{action}`, which has no equal{hint}")


def _protection(protection: Fields, carried: Carried) -> None:
    name, scope = str(protection.get("name")), read_conditions(protection.get("if"))
    conditions = read_conditions(protection.get("success_conditions"))
    if scope.others or scope.labels or not scope.is_general(carried.trunk):
        carried.leave(name, "held only under its `if`. Here it holds more widely")
    _demand(conditions, carried, scope.paths)
    for lost in (*conditions.others, *conditions.choosing):
        carried.lose(name, lost, remedy(lost))


def _demand(conditions: Conditions, carried: Carried, paths: Sequence[str] = ()) -> None:
    carried.approvals = max(carried.approvals, conditions.approvals)
    for check in conditions.checks:
        carried.require(check, paths)
    for approvers in conditions.approvers:
        carried.protect(paths, approvers)


def _finish(way: _Way, carried: Carried, *, is_guarded: bool) -> None:
    """Says what is lost of it. It lands by itself only if nothing is, nor any protection."""
    name, conditions = way.name, way.conditions
    everywhere = [rule["approvers"] for rule in carried.protected if rule["paths"] == [EVERYTHING]]
    lost: list[Any] = [
        *conditions.others,
        *(
            f"check-success={one['name']}"
            for one in conditions.checks
            if one not in carried.required_checks
        ),
    ]
    lost += [{"approved-reviews-by": one} for one in conditions.approvers if one not in everywhere]
    lost += [f"#approved-reviews-by>={conditions.approvals}"] * (
        conditions.approvals > carried.approvals
    )
    for one in lost:
        carried.lose(name, one, remedy(one))
    for label in conditions.labels:
        carried.lose(name, f"label={label}", "Here a writer sets `foureyes:merge` instead")
    if not way.is_automatic or conditions.labels:
        for one in (one for one in conditions.choosing if not re.search("label|base", str(one))):
            carried.lose(name, one, "Here the label lands any pull request")
        return
    # A rule of `auto_merge` holds for every target, and cannot ask that some path be changed.
    is_for_some = conditions.bases and set(conditions.bases) != {carried.trunk, *carried.branches}
    if lost or conditions.paths or is_for_some or not is_guarded:
        carried.leave(name, "merged by itself. Here it takes the label `foureyes:merge`")
        return
    rules: list[dict[str, Any]] = [{"author": one} for one in conditions.authors] or [
        {"paths": [EVERYTHING]}
    ]
    carried.auto_merge += [rule for rule in rules if rule not in carried.auto_merge]
    if not (conditions.approvals or conditions.approvers):
        carried.leave(
            name, "merged with no approval. That takes `author`, `paths` and `approvals: 0`"
        )
