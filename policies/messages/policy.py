"""What to write when the policy or an issue is missing something, and `foureyes/policy`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from policies.config import POLICY_PATH, Mistake, PolicyError
from policies.config.file import BaseError
from policies.messages.markdown import block, code, fit, listing, plural, prose
from policies.paths.codeowners import Skipped
from policies.reports import MAX_SUMMARY_BYTES, POLICY, Annotation, CheckReport

MAX_LISTED = 30

_POLICY_EXAMPLE = """\
version: 1
image: acme/service-dev:2026-12   # holds your dependencies and the agent's program
builder: {agent: claude-code, model: NAME}
tests:
  unit: pytest -q
required_checks: [ci]             # or [] if there are none"""
_LABEL_AGAIN = "Then remove the label and set it again."
NO_POLICY = (
    f"Foureyes judges and lands nothing here while the default branch has no `{POLICY_PATH}`."
    " *Who can clear it: an admin.*"
)


def no_policy() -> str:
    return (
        f"**This repository has no `{POLICY_PATH}` yet, so nothing has started.**\n\n"
        "Run `foureyes init` in a clone, or write one like this:\n\n"
        f"{block(_POLICY_EXAMPLE, 'yaml')}\n\nMerge it into the default branch. {_LABEL_AGAIN}"
    )


def no_builder() -> str:
    return (
        f"**`{POLICY_PATH}` names no `builder`, so nothing has started.**\n\n"
        "Add one on the default branch, with an image and a test command:\n\n"
        f"{block(_POLICY_EXAMPLE, 'yaml')}\n\n{_LABEL_AGAIN}"
    )


def broken_policy(error: PolicyError) -> str:
    """For a comment, or for the summary of a check that cannot be judged."""
    if isinstance(error, BaseError):
        return f"**{base_is_broken(error.problem)}** Nothing is built or landed until it is mended."
    return (
        f"**`{POLICY_PATH}` on the default branch has {plural(len(error.mistakes), 'mistake')}.**"
        f"\n\n{_mistakes(error)}\n\nNothing is built or landed until it is mended. The pull"
        " request that mends it can land with an admin's approval. `foureyes check` tries it"
        " at your desk."
    )


def base_is_broken(problem: str) -> str:
    return f"The organisation's base policy {problem}. The operator's `foureyes doctor` says more."


def doubtful(text: str) -> Annotation:
    return Annotation(POLICY_PATH, "Probably not meant", text, 1, "warning")


def has_no_effect(one: Mistake) -> Annotation:
    return Annotation(
        POLICY_PATH, "Has no effect", f"{one.key} {one.message}.", one.line, "warning"
    )


def bad_issue(messages: Iterable[str]) -> str:
    return (
        "**This issue cannot be read, so nothing has started.**\n\n"
        f"{listing(map(prose, messages), MAX_LISTED)}\n\nEdit the issue. {_LABEL_AGAIN}"
    )


def policy_report(error: PolicyError | None, *, deleted: bool = False) -> CheckReport:
    """For a pull request that changes the policy. `error` is the proposed file's."""
    in_force = "The one on the default branch stays in force until this lands."
    if deleted:
        summary = f"Once this lands, Foureyes checks and builds nothing here. {in_force}"
        return CheckReport(POLICY, "success", "The policy is removed", summary)
    if error is None:
        summary = f"The proposed `{POLICY_PATH}` has no mistakes. {in_force}"
        return CheckReport(POLICY, "success", "The proposed policy is valid", summary)
    summary = (
        f"In `{POLICY_PATH}`:\n\n{_mistakes(error)}\n\n"
        f"Mend the file and push. `foureyes check` tries it at your desk. {in_force}"
    )
    shown = error.mistakes[:MAX_LISTED]
    return CheckReport(
        POLICY,
        "failure",
        f"The proposed policy has {plural(len(error.mistakes), 'mistake')}",
        fit(summary, MAX_SUMMARY_BYTES),
        tuple(Annotation(POLICY_PATH, "Policy mistake", str(m), m.line) for m in shown),
    )


def owners_report() -> CheckReport:
    summary = "Its target's CODEOWNERS stays in force until this lands."
    return CheckReport(POLICY, "success", "The proposed CODEOWNERS can be read", summary)


def with_notes(report: CheckReport, notes: Sequence[Annotation]) -> CheckReport:
    """They stop nothing, since GitHub accepts such a file too."""
    if not notes:
        return report
    listed = listing((f"{code(n.path)}: {code(n.message)}" for n in notes), MAX_LISTED)
    return replace(
        report,
        title=f"{report.title}, with {plural(len(notes), 'warning')}",
        summary=fit(f"{report.summary}\n\n{listed}", MAX_SUMMARY_BYTES),
        annotations=(*report.annotations, *notes),
    )


def skipped_line(path: str, one: Skipped) -> Annotation:
    text = f"Line {one.line} ({one.text[:120]}) {one.why}." if one.text else f"It {one.why}."
    return Annotation(path, "GitHub skips this", text, one.line, "warning")


def cannot_approve(path: str, line: int, name: str) -> Annotation:
    if "@" in name:
        why = "is on no commit here by someone with write permission. Name their login instead"
    elif "/" in name:
        why = "is no team with a member who has write permission. Mend the name, or grant that"
    else:
        why = "is nobody with write permission. Mend the name, or grant that"
    return Annotation(path, "Cannot approve", f"{name[:120]} {why}.", line, "warning")


def _mistakes(error: PolicyError) -> str:
    return listing(map(_mistake, error.mistakes), MAX_LISTED)


def _mistake(mistake: Mistake) -> str:
    key = code(mistake.key) if mistake.key else "the file"
    value = f" ({code(mistake.value)})" if mistake.value else ""
    hint = f" Did you mean `{mistake.nearest}`?" if mistake.nearest else ""
    return f"Line {mistake.line}: {key}{value} {prose(mistake.message)}.{hint}"
