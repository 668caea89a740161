"""What an exception's thread says, in Markdown."""

from collections.abc import Mapping, Sequence

from policies.evidence.faults import distinct_faults
from policies.evidence.records import Raised
from policies.messages.markdown import cell, code, listing, plain, plural, prose, quoted, some_of

MAX_MENTIONS = 5
_WHO_MAY = "a writer who did not write, push, merge or explain it"
REFUSALS = {
    "none": "There is no exception here. Give this where one is announced.",
    "closed": "This exception has been accepted, and its record does not change.",
    "empty": "Give the cause too, as in `/foureyes explain The checkout was down for everyone`.",
    "long": "An explanation may have 4,000 characters. Give a shorter one, and link to the rest.",
    "involved": f"You had a part in this, so you cannot accept it. That takes {_WHO_MAY}.",
    "unexplained": "There is nothing to accept yet. First comes `/foureyes explain REASON`.",
    "unseen": (
        "Nothing was accepted, since the explanation that counts was not there for you to read as"
        " it was signed. Read it, and comment `/foureyes accept` again."
    ),
}
ACCEPT_ALONE = (
    "Nothing was accepted, since an acceptance is final and can carry no condition or remark."
    " Comment `/foureyes accept` with no other words."
)
STATUS = {
    "open": "This exception waits for a writer to give its cause, with `/foureyes explain REASON`.",
    "explained": f"This exception waits for `/foureyes accept` from {_WHO_MAY}.",
    "accepted": REFUSALS["closed"],
}
STILL_OPEN = (
    "This exception is still open, so its issue is too. `/foureyes explain REASON` and then"
    " `/foureyes accept` close it."
)


def title(one: Raised) -> str:
    branch = plain(one.branch)
    if one.cause == "mismatch":
        return f"Exception: an untested tree landed on {branch} as {one.commit[:7]}"
    if one.cause == "merge":
        return f"Exception: {one.commit[:7]} was merged into {branch} around the gates"
    if one.removed:
        return f"Exception: {branch} was rewritten to {one.commit[:7]}"
    return f"Exception: {one.commit[:7]} was pushed straight to {branch}"


def push_faults(
    added: int, removed: int, unlanded: Sequence[int], *, is_a_merge: bool, keeps_them: bool
) -> tuple[str, ...]:
    """`keeps_them` if the commits that left the first parents are still in the history."""
    how = "by a merge that the App did not judge" if is_a_merge else "with no signed pull request"
    pulls = some_of([f"#{number}" for number in unlanded])
    gone = plural(removed, "commit")
    moved = f"It moved {gone} off the branch's first parents, as a merge by git pull does."
    faults = {
        f"It added {plural(added, 'commit')} {how}.": added,
        moved if keeps_them else f"It took {gone} off the branch.": removed,
        f"What had landed with {pulls} is no longer on it.": unlanded and not keeps_them,
    }
    return tuple(fault for fault, count in faults.items() if count)


def announcement(
    one: Raised, subjects: Mapping[str, str], acceptors: Sequence[str], *, headed: bool
) -> str:
    """`subjects` are the first lines of those of its commits that are to be listed."""
    people = [one.by] if one.by and not one.by.endswith("[bot]") else one.involved
    verb = "Pushed" if one.cause == "push" else "Merged"
    by = f"by {code(one.by)}" if one.by else "by someone whom GitHub does not name"
    pull = f", in #{one.pull}" if one.pull and not headed else ""
    parts = [
        f"### {cell(title(one))}" if headed else "",
        f"{verb} {by} on {one.happened_at:%Y-%m-%d at %H:%M} UTC{pull}.",
        listing(map(prose, distinct_faults(one.faults))),
        _commits("Added:", one.commits, subjects),
        _commits("Taken off:", one.removed, subjects),
        "`foureyes audit verify` fails until two people have acted here. Both steps are signed.",
        f"1. {_mentions(people) or 'Anyone with write permission'}: give the cause with"
        " `/foureyes explain REASON`.\n"
        f"2. Then {_WHO_MAY}{_such_as(acceptors)} comments `/foureyes accept`.",
    ]
    return "\n\n".join(filter(None, parts))


def explained(commit: str, by: str, reason: str, acceptors: Sequence[str]) -> str:
    return (
        f"{code(by)} explains {commit[:12]} like this:\n\n{quoted(reason)}\n\n"
        f"To close the exception under that explanation, {_WHO_MAY}{_such_as(acceptors)} comments"
        " `/foureyes accept`. Another `/foureyes explain` replaces it."
    )


def accepted(commit: str, by: str, explained_by: str) -> str:
    return (
        f"{code(by)} accepted {commit[:12]} under the explanation of {code(explained_by)}. The"
        " exception is closed, and `foureyes audit verify` lists it as accepted."
    )


def altered(paths: Sequence[str], branch: str) -> str:
    return (
        f"Altered evidence cannot be accepted. On {code(branch)}, this is not what the App signed:"
        f"\n\n{listing(map(code, paths))}\n\nPut it back from that branch's history, and comment"
        " `/foureyes accept` again."
    )


def _commits(heading: str, commits: Sequence[str], subjects: Mapping[str, str]) -> str:
    lines = [f"{sha[:12]} {cell(subjects[sha][:200])}" for sha in commits if sha in subjects]
    return f"{heading}\n\n{listing(lines)}" if lines else ""


def _mentions(logins: Sequence[str]) -> str:
    return some_of([f"@{login}" for login in logins[:MAX_MENTIONS]], "or")


def _such_as(acceptors: Sequence[str]) -> str:
    return f", such as {_mentions(acceptors)}," if acceptors else ""
