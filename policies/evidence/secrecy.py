"""Evidence for a public repository, with hashes in place of what a private base policy says."""

import hashlib
import shlex

from policies.config import Policy
from policies.evidence.statement import Predicate, RunEvidence


def without_the_base(landing: Predicate, base: Policy) -> Predicate:
    rules = {rule.model_dump_json() for rule in base.auto_merge}
    models = {
        agent.model for agent in (base.builder, base.verifier, base.tester) if agent and agent.model
    }

    def hidden(run: RunEvidence | None) -> RunEvidence | None:
        if run is None:
            return None
        shown = [
            one.model_copy(update={"command": without_commands(one.command, base)})
            for one in run.commands
        ]
        model = _hash(run.model) if run.model and run.model in models else run.model
        return run.model_copy(update={"commands": tuple(shown), "model": model})

    change, rule = landing.change, landing.change.standard_change
    if rule in rules:
        change = change.model_copy(update={"standard_change": _hash(rule or "")})
    attempts = (
        one.model_copy(update={"builder": hidden(one.builder), "verifier": hidden(one.verifier)})
        for one in landing.attempts
    )
    runs = {
        key: tuple(map(hidden, getattr(landing, key))) for key in ("tests", "verdicts", "trials")
    }
    return landing.model_copy(update={"change": change, "attempts": tuple(attempts), **runs})


def without_commands(text: str, base: Policy) -> str:
    tests = (*base.tests.unit, base.tests.integration, base.tests.e2e)
    for command in filter(None, (base.setup, base.lock, *(one.command for one in tests if one))):
        text = text.replace(shlex.quote(command), command).replace(command, _hash(command))
    return text


def _hash(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
