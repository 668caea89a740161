"""What a rehearsal expected and what it observed, as a page that can be handed to an auditor."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from github_app.doctor.finding import Finding, fault, good
from policies.messages.markdown import JOINER, block, cell
from sandbox.output import MASK, Secrets

EXPECTED = {
    "Set-up": "`foureyes doctor` finds no fault in the App's permissions, the rules or the sandbox",
    "Build": "Each issue that a person labels becomes a pull request with only the file asked for",
    "Release": "CI runs none of an agent's work before a person has approved it",
    "Node": "An approved node lands, by the App's merge, and its issue is closed",
    "Hold": "A held change that is approved and green does not land, nor do those stacked on it",
    "Stack": "Once the hold is lifted, the root lands first and its children after it",
    "Parallel line": "At least two candidates are under test at once, and pass CI",
    "Protected path, approved": "A change to a protected path lands with its approver's approval",
    "Protected path, refused": "With another person's approval alone, it does not land",
    "Trunk": "The default branch gains exactly the approved files, in one commit for each change",
    "Evidence": "`audit verify` finds a signed statement for each landing, and no fault",
    "Tidying": "No branch of the rehearsal's is left, and none of its issues or pull requests open",
}
QUESTIONS = {
    "review": "Does an approval's `commit_id` move to the new head after a push?",
    "fetch": "Can a commit that no ref holds be fetched by its SHA?",
    "rebase": "Does `merge-async` rebase the rest of a native stack?",
    "writes": "Do check runs count towards the 500 writes an hour?",
    "squash": "May an App squash another's pull request under the signed-commits rule?",
    "bypass": "Does moving the default branch to an approved, green head need a bypass?",
}
NOT_TRIED = {
    "writes": "Only reaching the limit would tell, which would stall the App in every repository.",
    "squash": "It needs a person's own pull request, and a rule that the first commit would break.",
    "bypass": "The App never pushes to a long-lived branch, not even to try.",
}
# Tokens that GitHub mints are in no setting, and a proxy's error may repeat one.
_CREDENTIALS = re.compile(r"\b(?:gh[opsur]_|github_pat_|eyJ)[\w.-]{16,}|(?<=://)[^/\s@]+(?=@)")

Outcome = Literal["Passed", "Failed", "Interrupted", "Unfinished"]


@dataclass(frozen=True)
class Observation:
    holds: bool
    text: str


class Record:
    """It is written after every entry, so that even kill -9 leaves a true one."""

    def __init__(
        self,
        path: Path,
        began: datetime,
        facts: Mapping[str, str],
        secrets: Iterable[str],
        tell: Callable[[Finding], None],
    ) -> None:
        self.path = path
        self.outcome: Outcome = "Unfinished"
        self._began = began
        self._facts = dict(facts)
        self._secrets = Secrets(secrets)
        self._tell = tell
        self._observed: dict[str, Observation] = {}
        self._answers = {key: f"Not tried. {why}" for key, why in NOT_TRIED.items()}
        self._stopped_by = ""
        self._keys = ""
        self._write()

    def note(self, fact: str, text: str) -> None:
        self._facts[fact] = text
        self._write()

    def observe(self, name: str, holds: bool, text: str) -> None:
        self._observed[name] = Observation(holds, text)
        self._write()
        self._tell((good if holds else fault)(self._masked(f"{name}: {text}")))

    def answer(self, question: str, text: str) -> None:
        self._answers[question] = text
        self._write()

    def keep_keys(self, public_keys: str) -> None:
        self._keys = public_keys

    def stop(self, why: str) -> None:
        self._stopped_by = why
        self._write()
        self._tell(fault(self._masked(why)))

    def answers(self) -> list[tuple[str, str]]:
        unasked = "Not tried. The rehearsal ended before it."
        return [(q, self._masked(self._answers.get(key, unasked))) for key, q in QUESTIONS.items()]

    def end(self, at: datetime, *, interrupted: bool) -> None:
        held = {name for name, seen in self._observed.items() if seen.holds}
        passed = held == set(EXPECTED) and not self._stopped_by
        self.outcome = "Interrupted" if interrupted else "Passed" if passed else "Failed"
        self.note("Ended", f"{at:%Y-%m-%d %H:%M:%S} UTC")

    def _write(self) -> None:
        results = []
        for name, expected in EXPECTED.items():
            seen = self._observed.get(name)
            result = "not reached" if not seen else "pass" if seen.holds else "FAIL"
            results.append((name, expected, seen.text if seen else "", result))
        sections = [
            f"# Rehearsal of Foureyes, {self._began:%Y-%m-%d %H:%M:%S} UTC",
            f"**{self.outcome}.**",
            self._stopped_by and block(self._masked(self._stopped_by)),
            self._table(("Installation", ""), self._facts.items()),
            "## Results",
            self._table(("Control", "Expected", "Observed", "Result"), results),
            "## What GitHub does not document",
            "No answer here decides the outcome.",
            self._table(("Question", "Observed"), self.answers()),
            self._keys and f"## Public keys of the evidence\n\n{block(self._keys)}",
        ]
        draft = self.path.with_suffix(".new")
        # Joiners keep a comment from linking. In a file they would only defeat a search.
        page = "\n\n".join(filter(None, sections)).replace(JOINER, "")
        draft.write_text(f"{page}\n", "utf-8")
        draft.replace(self.path)

    def _table(self, head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
        # Masked first, since escaping would change how a secret is spelt.
        cells = ([cell(self._masked(text)) for text in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *cells))

    def _masked(self, text: str) -> str:
        return _CREDENTIALS.sub(MASK, self._secrets.mask(text))
