"""A version of a plan, as the comment that a person approves."""

from dataclasses import dataclass

from policies.issues.plan import Child, Evidence, Piece, Plan
from policies.issues.plan_text import changes
from policies.messages.markdown import block, code, details, fit, listing, plural, prose

# GitHub takes 65,536 characters.
MAX_COMMENT_BYTES = 64_000
MAX_CHANGES_BYTES = 12_000
MAX_OUTPUT_BYTES = 2_000
TOO_LONG = "The plan is too long to show in one comment, and nobody can approve what is not shown."

_KINDS = {
    "prerequisite": "Prerequisite, which lands first",
    "sub_issue": "Sub-issue",
    "child": "Child node",
}


@dataclass(frozen=True)
class Presented:
    """`plan` and `previous` hold no private evidence."""

    version: int
    plan: Plan
    trunk: str
    faults: tuple[str, ...] = ()
    previous: Plan | None = None
    # Set if the evidence is private.
    evidence_hash: str | None = None
    oracle_exit: int | None = None
    oracle_output: str = ""
    # Write targets that the issue's own blast radius does not cover.
    widens: tuple[str, ...] = ()


def plan_comment(shown: Presented) -> str:
    plan = shown.plan
    unknowns = [prose(u.question) + (" **(aborts)**" if u.abort else "") for u in plan.unknowns]
    sections = {
        f"What changed since version {shown.version - 1}": _changes(shown),
        "Problem": prose(plan.problem),
        "Approach": prose(plan.approach),
        "Evidence": _evidence(shown),
        "Unknowns": _all(unknowns),
        "Write targets": _targets(shown),
        "Oracle": _oracle(shown),
        "Acceptance, unless the issue has its own": _all([prose(one) for one in plan.criteria]),
        "Abort rules": _all([prose(rule) for rule in plan.abort_rules]),
        "Contract": plan.contract and block(plan.contract),
        f"Approving opens {plural(len(plan.pieces), 'issue')}": "\n\n".join(
            details(f"{_KINDS[kind]}: {piece.title}", _piece(piece)) for kind, piece in plan.pieces
        ),
    }
    body = [f"### {heading}\n\n{text}" for heading, text in sections.items() if text]
    return "\n\n".join([_opening(shown), *body])


def _opening(shown: Presented) -> str:
    if shown.faults:
        return (
            f"**Plan version {shown.version} cannot be approved, so no code will be written.**\n\n"
            f"{listing(map(prose, shown.faults))}\n\n"
            "Answer with `/foureyes modify TEXT`, plan again with `/foureyes retry`, or stop with"
            " `/foureyes abort`."
        )
    return (
        f"**Plan version {shown.version} is ready. No code is written until it is approved.**\n\n"
        f"Answer with `/foureyes approve {shown.version}`, `/foureyes modify TEXT` or"
        " `/foureyes abort`. Whoever approves it has asked for the work, so the pull request"
        " needs someone else's review."
    )


def _changes(shown: Presented) -> str:
    if shown.previous is None:
        return ""
    if lines := changes(shown.previous, shown.plan):
        return fit(block("\n".join(lines), "diff"), MAX_CHANGES_BYTES)
    return "Nothing, private evidence aside." if shown.evidence_hash else "Nothing."


def _evidence(shown: Presented) -> str:
    if shown.evidence_hash:
        return (
            "It was gathered on a private network, so it stays in the App's store."
            f" Its SHA-256 is `{shown.evidence_hash}`."
        )
    return _all([_observation(item) for item in shown.plan.evidence])


def _observation(item: Evidence) -> str:
    source = ", ".join(code(text) for text in (item.path, item.command) if text)
    return f"{source}: {prose(item.observation)}" if source else prose(item.observation)


def _targets(shown: Presented) -> str:
    beyond = " **(wider than the issue's blast radius)**"
    return _all(
        [code(path) + (beyond if path in shown.widens else "") for path in shown.plan.write_targets]
    )


def _oracle(shown: Presented) -> str:
    command = block(shown.plan.oracle.command, "sh")
    if shown.oracle_exit is None:
        return f"{command}\n\nThe App has no result for it."
    then = (
        "It passes already, so it can show only that nothing broke."
        if shown.oracle_exit == 0
        else "It must exit 0 before a pull request is opened."
    )
    found = f"The App ran it on `{shown.trunk[:12]}`, where it exits {shown.oracle_exit}. {then}"
    output = shown.oracle_output.strip() and details("Its output", block(shown.oracle_output))
    return "\n\n".join(filter(None, [command, found, output]))


def _piece(piece: Piece) -> str:
    parts = [
        block(piece.task),
        f"Write targets: {', '.join(map(code, piece.write_targets))}",
        piece.acceptance and f"Acceptance: {code(piece.acceptance)}",
    ]
    if isinstance(piece, Child):
        parts += [
            piece.stacked_on and f"Stacked on: {code(piece.stacked_on)}",
            piece.contract and f"Contract:\n\n{block(piece.contract)}",
        ]
    return "\n\n".join(filter(None, parts))


def _all(items: list[str]) -> str:
    """Nothing that a person approves may be left off the list."""
    return listing(items, len(items))
