"""Edits of GitHub's rules as acts: the only word of who made one, and of a bypass list."""

from forge.parsers import Json, login, optional_time
from forge.repo.rule_lines import bypass_lines
from handlers.branch_rules import forget_rules
from handlers.intake.effects import Effects
from ledger.queries import ANY_BRANCH


def on_rules(effects: Effects, payload: Json) -> None:
    forget_rules(effects.repo)
    effects.rules_changed = True
    ruleset, classic = payload.get("repository_ruleset") or {}, payload.get("rule") or {}
    subject, deleted = ruleset or classic, payload.get("action") == "deleted"
    effects.act(
        "rules",
        f"rules:{subject.get('id')}:{effects.received_at.isoformat()}",
        login(payload.get("sender")),
        None if deleted else optional_time(subject.get("updated_at")),
        branch=ANY_BRANCH,
        ruleset=ruleset.get("id"),
        pattern=classic.get("name"),
        deleted=deleted,
        bypass=bypass_lines(ruleset),
    )
