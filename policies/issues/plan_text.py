"""A plan as plain lines: for agents to read, and for showing what a version changed."""

from policies.issues.plan import Child, Piece, Plan

_KINDS = {"prerequisite": "Prerequisite", "sub_issue": "Sub-issue", "child": "Child"}


def text_for_agents(plan: Plan) -> str:
    """What the brief has no other place for."""
    sections = {
        "Problem": [plan.problem],
        "Approach": [plan.approach],
        "Evidence": [f"- {line}" for line in _evidence(plan)],
        "Still unknown": [f"- {unknown.question}" for unknown in plan.unknowns],
        "Left to other pull requests": [
            f"- {piece.title}" for piece in (*plan.prerequisites, *plan.children)
        ],
    }
    return "\n\n".join(
        "\n".join([f"{heading}:", *lines]) for heading, lines in sections.items() if any(lines)
    )


def changes(old: Plan, new: Plan) -> list[str]:
    """Each statement that went, after `- `, and each that came, after `+ `."""
    before, after = _statements(old), _statements(new)
    return [
        f"{sign} {line}"
        for subject in before | after
        for sign, these, others in (("-", before, after), ("+", after, before))
        for statement in these.get(subject, ())
        if statement and statement not in others.get(subject, ())
        for line in f"{subject}: {statement}".splitlines()
    ]


def _statements(plan: Plan) -> dict[str, list[str]]:
    found = {
        "Problem": [plan.problem],
        "Approach": [plan.approach],
        "Evidence": _evidence(plan),
        "Unknown": [u.question + (" (aborts)" if u.abort else "") for u in plan.unknowns],
        "Write target": list(plan.write_targets),
        "Oracle": [f"{plan.oracle.command} (exits {plan.oracle.exit_code_today} today)"],
        "Criterion": list(plan.criteria),
        "Abort rule": list(plan.abort_rules),
        "Contract": [plan.contract],
    }
    for kind, piece in plan.pieces:
        name = f'{_KINDS[kind]} "{piece.title}"'
        found |= {f"{name}, {part}": said for part, said in _piece_statements(piece).items()}
    return found


def _piece_statements(piece: Piece) -> dict[str, list[str]]:
    found = {
        "task": [piece.task],
        "write target": list(piece.write_targets),
        "acceptance": [piece.acceptance],
    }
    if isinstance(piece, Child):
        found |= {"contract": [piece.contract], "stacked on": [piece.stacked_on]}
    return found


def _evidence(plan: Plan) -> list[str]:
    return [
        ": ".join(filter(None, (item.path, item.command and f"`{item.command}`", item.observation)))
        for item in plan.evidence
    ]
