"""The heads that a change has had."""

from dataclasses import dataclass

from policies.model.acts import CommandAct
from policies.model.records import HeadRecord, Origin

MIN_SHA_DIGITS = 7


@dataclass(frozen=True)
class Heads:
    """Oldest first."""

    all: tuple[HeadRecord, ...]

    @property
    def on_branch(self) -> list[HeadRecord]:
        return [head for head in self.all if head.origin not in ("shown", "queued")]

    def latest(self, origin: Origin) -> HeadRecord | None:
        return next((head for head in reversed(self.all) if head.origin == origin), None)

    def named(self, text: str) -> HeadRecord | None:
        """The head with this SHA, or enough of the start of it."""
        prefix = text.strip().strip("`").lower()
        found = [head for head in self.all if head.commit.startswith(prefix)]
        unique = len(prefix) >= MIN_SHA_DIGITS and len({head.commit for head in found}) == 1
        return found[0] if unique else None

    def meant_by(self, command: CommandAct, *, on_issue: bool) -> HeadRecord | None:
        """The head that a command names, or else the last that its author could see."""
        if command.argument:
            return self.named(command.argument)
        # Only the issue shows work that is not pushed.
        heads = [h for h in self.all if h.origin != "queued"] if on_issue else self.on_branch
        return next((head for head in reversed(heads) if head.at < command.written_by), None)
