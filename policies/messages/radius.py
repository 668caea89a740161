"""The `foureyes/blast-radius` check."""

from collections.abc import Iterable, Sequence

from policies.messages.markdown import block, code, details, fit, listing, plural, prose
from policies.paths.diffs import FileChange
from policies.paths.rules import Radius, Violation, radius_violations
from policies.reports import BLAST_RADIUS, MAX_SUMMARY_BYTES, Annotation, CheckReport

MAX_LISTED = 50
MAX_SHOWN_PATH = 300
# GitHub takes 50 in a request, so each further 50 would cost another on every push.
MAX_ANNOTATIONS = 200

_HOW = block("### Blast radius\nsrc/watcher/\ntests/watcher/test_*.py", "markdown")


def radius_report(
    radius: Radius | None,
    changes: Sequence[FileChange],
    violations: Sequence[Violation] | None = None,
    unmatched: Sequence[str] = (),
) -> CheckReport:
    """For a node, pass its `builder_violations`. A person's change is held to its radius alone."""
    if radius is None:
        summary = (
            "No blast radius is declared, so this check allows any path. Text that names no path"
            f" declares none. To hold the pull request to one, add it to the description:\n\n{_HOW}"
        )
        return CheckReport(BLAST_RADIUS, "success", "No blast radius declared", summary)
    found = radius_violations(radius, changes) if violations is None else violations
    parts = []
    if found:
        parts.append(listing((f"{_path(v.path)} {v.rule}" for v in found), MAX_LISTED, len(found)))
        parts.append(_remedy(found, node=violations is not None))
    if unmatched:
        verb = "matches" if len(unmatched) == 1 else "match"
        parts.append(f"{plural(len(unmatched), 'pattern')} {verb} no file. Check the spelling:")
        parts.append(listing(map(_path, unmatched)))
    declared = listing(map(_path, radius.patterns), MAX_LISTED)
    parts.append(details("Blast radius", declared) if found else f"Blast radius:\n\n{declared}")
    return CheckReport(
        BLAST_RADIUS,
        "failure" if found else "success",
        _title(found, len(changes)),
        fit("\n\n".join(parts), MAX_SUMMARY_BYTES),
        tuple(_annotation(violation, radius) for violation in found[:MAX_ANNOTATIONS]),
    )


def unreadable_radius_report(messages: Iterable[str]) -> CheckReport:
    summary = (
        f"{listing(map(prose, messages))}\n\n"
        f"Edit the description, and this check runs again. For example:\n\n{_HOW}"
    )
    title = "The blast radius cannot be read"
    return CheckReport(BLAST_RADIUS, "failure", title, fit(summary, MAX_SUMMARY_BYTES))


def _title(violations: Sequence[Violation], changed: int) -> str:
    count = len(violations) or changed
    paths = f"{plural(count, 'path')} {'is' if count == 1 else 'are'}"
    if not violations:
        return f"{paths} inside the blast radius" if changed else "No path is changed"
    if all(violation.kind == "radius" for violation in violations):
        return f"{paths} outside the blast radius"
    return f"{paths} off limits to a Builder"


def _remedy(violations: Sequence[Violation], *, node: bool) -> str:
    if any(violation.kind != "radius" for violation in violations):
        return (
            "No blast radius allows workflows, the policy or hidden paths here. Undo those"
            " changes, and make them in a pull request of your own."
        )
    how = "Undo those changes, or widen the blast radius in the"
    if node:
        return f"{how} issue and set its label again."
    return f"{how} description. Widening lapses approvals."


def _annotation(violation: Violation, radius: Radius) -> Annotation:
    if violation.kind != "radius":
        return Annotation(violation.path, "Off limits to a Builder", f"This {violation.rule}.")
    shown = ", ".join(radius.patterns[:10]) + (", and more" if radius.patterns[10:] else "")
    return Annotation(violation.path, "Outside the blast radius", f"This {violation.rule}: {shown}")


def _path(path: str) -> str:
    return code(path if len(path) <= MAX_SHOWN_PATH else f"…{path[-MAX_SHOWN_PATH:]}")
