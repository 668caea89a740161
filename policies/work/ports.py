"""`/foureyes backport` and `/foureyes revert`, on a pull request that has landed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Literal

from policies.issues.text import IssueError, render_issue
from policies.landing.endings import came_with_another, trunk_before
from policies.landing.involvement import involved, pushers_up_to
from policies.landing.revision import Revision
from policies.messages import ports as words
from policies.model.acts import CommandAct, PushAct
from policies.model.decision import Decision, Effect, conclude, take
from policies.model.github import Pull
from policies.model.graph import Graph, Merged
from policies.model.line import PortRecord
from policies.model.outputs import Respond
from policies.model.questions import ChangeFor, LandedCommit, PortsOf, PullHead
from policies.model.snapshot import Snapshot
from policies.model.steps import NewCommit, OpenPort
from policies.paths.rules import Radius, RadiusError, builder_violations
from policies.rules.commit_style import titled
from policies.stacks.long_lived import is_long_lived
from policies.stacks.stack import NO_STACK
from policies.text.commands import FOR_WHAT_LANDED
from policies.text.spelling import nearest

MAX_BRANCHES = 10
# An issue's text has room for 65,536 characters.
MAX_PATCH_CHARACTERS = 40_000
RESOLVE = "resolve"


def decide_ports(s: Snapshot, git: Graph) -> Decision:
    effects: list[Effect] = []
    for command in s.acts.commands(*FOR_WHAT_LANDED):
        if f"heard:{command.key}" not in s.written:
            found = _follow(s, git, command) if s.pull else words.GONE
            if isinstance(found, OpenPort):
                return take(s, found)
            effects.append(Respond(command.number or s.change.number, command.key, found))
    return conclude(s, effects, store=False)


def _follow(s: Snapshot, git: Graph, command: CommandAct) -> OpenPort | str:
    assert s.pull is not None
    pull, (named, resolve) = s.pull, _read(command.argument)
    targets = sorted(filter(s.is_target, s.branches))
    if not is_long_lived(s, pull.base_ref):
        return words.not_landed(pull.base_ref)
    commit, head = s.ask(LandedCommit(pull.number)), s.ask(PullHead(pull.number))
    if not git.has(commit):
        return words.GONE
    if came_with_another(s, git, commit, head):
        return words.CAME_WITH_ANOTHER
    ends = trunk_before(git, commit, head, s.change.base), commit
    if command.name == "revert":
        # Any other word is the reason for it, unless it begins with another branch.
        if named and named[0] in targets and named[0] != pull.base_ref:
            return words.reverts_only_here(pull.base_ref, named[0])
        named, ends = [pull.base_ref], (ends[1], ends[0])
    elif not 0 < len(named) <= MAX_BRANCHES:
        return words.which_branch([one for one in targets if one != pull.base_ref], MAX_BRANCHES)
    answers = []
    for target in named:
        if target not in targets:
            guess = None if target in s.branches else nearest(target, targets)
            guess = next((one for one in targets if one.endswith(f"/{target}")), guess)
            answers.append(words.not_a_target(target, target in s.branches, guess))
        elif isinstance(found := _port(s, git, pull, command, target, ends, resolve), OpenPort):
            return found
        else:
            answers.append(found)
    return "\n\n".join(answers)


def _read(argument: str) -> tuple[list[str], bool]:
    """The branches that it names, and whether it asks for a Builder."""
    typed = [word.strip("`'\"").rstrip(".") for word in re.split(r"[\s,]+", argument)]
    resolve = [word.lower().lstrip("-") for word in typed[-1:]] == [RESOLVE]
    names = (
        re.sub(r"^(refs/heads|origin)/", "", word) for word in typed[: -1 if resolve else None]
    )
    return [*dict.fromkeys(n for n in names if n.lower() not in ("", "to", "into", "and"))], resolve


def _port(
    s: Snapshot,
    git: Graph,
    pull: Pull,
    command: CommandAct,
    target: str,
    ends: tuple[str, str],
    resolve: bool,
) -> OpenPort | str:
    kind: Literal["backport", "revert"] = "revert" if command.name == "revert" else "backport"
    act, tip, earlier = f"{command.key}:{target}", s.branches[target], s.ask(PortsOf(pull.number))
    for port in earlier:
        if port.opened and port.act == act:
            return words.opened(port)
        theirs = s.ask(ChangeFor(port.opened)) if port.opened else None
        is_alive = port.opened and not (theirs and theirs.state in ("aborted", "landed"))
        if is_alive and (port.kind, port.target) == (kind, target):
            return words.already_open(port)
    for step, refusal in s.taken:
        if refusal and isinstance(step, OpenPort) and step.port.act == act:
            return words.refused(kind, target, refusal.reason)
    merged = git.merge_trees(*ends, tip)
    if not merged.conflicts and merged.tree == git.tree(tip):
        return words.nothing_to_do(kind, target)
    begun = next((port.branch for port in earlier if port.act == act), None)
    port = PortRecord(
        act=act,
        kind=kind,
        original=pull.number,
        target=target,
        by=command.actor,
        at=command.at,
        barred=_barred(s, git, pull) if kind == "backport" else [],
        before=ends[0],
        after=ends[1],
        title=titled(s.policy_file.policy, words.title(kind, pull)),
        body="",
        branch=begun or _branch(s, kind, pull.number, target, earlier),
        opened=None,
    )
    if merged.conflicts:
        return _for_a_builder(s, git, port, merged, resolve)
    landed = git.commit(ends[kind == "backport"])
    author = landed.author if kind == "backport" else None
    port = replace(port, body=words.description(port))
    return OpenPort(port, tip, NewCommit(merged.tree, words.commit(port, landed), author))


def _for_a_builder(
    s: Snapshot, git: Graph, port: PortRecord, merged: Merged, resolve: bool
) -> OpenPort | str:
    """Its node may change the original's files, under their old names and their new ones."""
    policy, tip = s.policy_file.policy, s.branches[port.target]
    changes = [*git.changes(port.before, port.after), *git.changes(tip, merged.tree)]
    paths = sorted({change.path for change in changes})
    patch = git.patch(port.before, port.after, merged.conflicts)
    try:
        radius = Radius.parse(paths)
        body = render_issue(words.task(port, merged.conflicts, patch), paths, target=port.target)
    except (IssueError, RadiusError):
        return words.conflicts(port, merged.conflicts, "too-large")
    if policy is None or policy.builder is None:
        return words.conflicts(port, merged.conflicts, "no-builder")
    if builder_violations(policy, radius, changes) or any("*" in path for path in paths):
        return words.conflicts(port, merged.conflicts, "off-limits")
    if len(patch) > MAX_PATCH_CHARACTERS:
        return words.conflicts(port, merged.conflicts, "too-large")
    if not resolve:
        return words.conflicts(port, merged.conflicts, None)
    return OpenPort(replace(port, body=body, branch=None), tip, None)


def _barred(s: Snapshot, git: Graph, pull: Pull) -> list[str]:
    """Where GitHub no longer lists its pushes, all that we ever heard of count."""
    head = s.ask(PullHead(pull.number))
    heard = [act.actor for act in s.acts.of(PushAct) if not act.by_bot]
    pushers = pushers_up_to(s, git, pull, head, ask_github=True) or [*s.change.pushers, *heard]
    at = Revision(pull=pull, base=head, head=head, stack=NO_STACK, node=None, work=None)
    askers = map(str.lower, s.change.facts.get("requested_by", ()))
    return sorted({*involved(s, at, pushers), *askers})


def _branch(s: Snapshot, kind: str, pull: int, target: str, earlier: Sequence[PortRecord]) -> str:
    stem = f"foureyes/{kind}-{pull}" + f"-to-{target.replace('/', '-')}" * (kind == "backport")
    names = (stem if turn == 1 else f"{stem}-{turn}" for turn in count(1))
    taken = {*s.branches, *(port.branch for port in earlier)}
    return next(name for name in names if name not in taken)
