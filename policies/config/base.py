"""A repository's policy over its organisation's base, which it can tighten and not loosen."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from policies.config.model import Loosening, Policy, StagedTest, Tests

M = TypeVar("M", bound=BaseModel)

# These add up.
LISTS = ("protected", "hidden", "contracts", "required_checks")
# Within these, each key is a default by itself.
_SECTIONS = ("approvals", "budget", "commits", "line")
_CI = ("before-push", "on-approval", "automatic")


@dataclass(frozen=True)
class Resolved:
    policy: Policy
    # What the repository's file says that has no effect: each key, and why.
    ignored: tuple[tuple[str, str], ...] = ()


def resolve(base: Policy, own: Policy) -> Resolved:
    """`own` has been read with the base's agents standing in for any that it does not name."""
    said, ignored = _said(own), []
    said |= {key: _over(getattr(base, key), said[key]) for key in said.keys() & _SECTIONS}
    said |= {
        key: tuple(dict.fromkeys((*(getattr(base, key) or ()), *said[key])))
        for key in said.keys() & LISTS
    }
    said |= {
        "components": base.components | own.components,
        "services": base.services | own.services,
    }
    if said.keys() & {"image", "dockerfile"}:
        said |= {"image": own.image, "dockerfile": own.dockerfile}
    # A Verifier that nobody names follows the Builder.
    if "verifier" not in base.model_fields_set and own.builder:
        said["verifier"] = own.verifier
    said["tests"], unalterable = _tests(base.tests, own.tests)
    ignored += [(key, "is set by the base policy, and cannot be altered") for key in unalterable]

    approvals = said.get("approvals", base.approvals)
    larger = {"count": max(base.approvals.count, own.approvals.count)}
    said["approvals"] = approvals.model_copy(update=larger)
    for key in (one for one in _loosened(base, own) if one not in base.may_set):
        ignored.append(
            (key, "lets more through, and the base policy does not list it under `may_set`")
        )
        if key == "allow_self_approval":
            said["approvals"] = said["approvals"].model_copy(update={key: False})
        else:
            del said[key]
    if recast := _recast(base, own):
        said["required_checks"] = tuple(one for one in said["required_checks"] if one not in recast)
        ignored.append(("required_checks", "gives `per` to a check of the base policy's"))
    if said.pop("may_set", None):
        ignored.append(("may_set", "counts only in the base policy"))
    return Resolved(base.model_copy(update=said), tuple(ignored))


def _said(section: BaseModel) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}


def _over(base: M, own: M) -> M:
    return base.model_copy(update={k: v for k, v in _said(own).items() if v is not None})


def _loosened(base: Policy, own: Policy) -> Iterator[Loosening]:
    # The first rule that fits decides, so only leaving out the last ones is surely stricter.
    if own.auto_merge != base.auto_merge[: len(own.auto_merge)]:
        yield "auto_merge"
    if own.approvals.allow_self_approval and not base.approvals.allow_self_approval:
        yield "allow_self_approval"
    if "ci" in own.model_fields_set and _CI.index(own.ci) > _CI.index(base.ci):
        yield "ci"
    if not set(own.short_lived) <= set(base.short_lived):
        yield "short_lived"
    # A command could approve whatever it is given.
    is_off = own.verifier is None or (own.verifier.command and own.verifier != base.verifier)
    is_off = is_off or (_has_network(base) and not _has_network(own))
    if base.verifier and "verifier" in own.model_fields_set and is_off:
        yield "verifier"
    if base.tester and own.tester and own.tester.command and own.tester != base.tester:
        yield "tester"
    if own.codeowners == "off" != base.codeowners:
        yield "codeowners"


def _has_network(policy: Policy) -> bool:
    return bool(policy.verifier and policy.verifier.network)


def _recast(base: Policy, own: Policy) -> list[object]:
    """`per: pull` holds for every check of a name, and would keep the base's from any tree."""
    theirs = base.required_checks or ()
    of_trees = {one.known_as for one in theirs if one.per != "pull"}
    return [
        one for one in own.required_checks or () if one.per == "pull" and one.known_as in of_trees
    ]


def _tests(base: Tests, own: Tests) -> tuple[Tests, list[str]]:
    found: dict[str, Any] = {"unit": tuple(dict.fromkeys(base.unit + own.unit))}
    unalterable = []
    for key in ("integration", "e2e", "canary"):
        theirs, ours = getattr(base, key), getattr(own, key)
        found[key] = theirs or ours
        if theirs and ours and theirs != ours:
            found[key] = _both(theirs, ours) if isinstance(ours, StagedTest) else None
            if found[key] is None:
                found[key] = theirs
                unalterable.append(f"tests.{key}")
    return Tests.model_construct(**found), unalterable


def _both(first: StagedTest, second: StagedTest) -> StagedTest | None:
    """One run serves two commands only if they are to reach the same things."""
    if first.model_copy(update={"command": second.command}) != second:
        return None
    commands = (shlex.join(["sh", "-c", one.command]) for one in (first, second))
    return first.model_copy(update={"command": " && ".join(commands)})
