"""The runs that let a pull request land, carried out again on the same tree and image."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select

from handlers.repository import Repository
from handlers.run.context import RunContext
from handlers.run.outside import OnGitHub
from handlers.run.perform import perform
from handlers.services import Services
from ledger.line import Landing
from ledger.work import Repo, Run
from policies.evidence.facts import LandingFacts
from policies.runs.requests import RunRequest, RunResult
from policies.text.excerpts import end_of
from sandbox.containers import Sandbox

SHOWN_BYTES = 1200

_PULL = re.compile(r"(?:(?:https?://[^/]+/)?([\w.-]+/[\w.-]+)(?:#|/pull/)|#?)([0-9]{1,9})/?")


class NoReplay(Exception):
    """Says why, and what to do."""


@dataclass(frozen=True)
class Comparison:
    verdict: Literal["same", "DIFFERENT", "skipped", "UNKNOWN"]
    gate: str
    details: Sequence[str] = ()


def find_landing(services: Services, pull: str) -> tuple[Repository, list[Run]]:
    if not (named := _PULL.fullmatch(pull.strip())):
        raise NoReplay("Name a pull request as 12, as OWNER/NAME#12, or by its address.")
    query = (
        select(Repo, Landing)
        .join(Landing, Landing.repo == Repo.id)
        .where(Landing.pull == int(named[2]), Landing.state.not_in(("intended", "refused")))
        .order_by(Landing.id)
    )
    if named[1]:
        query = query.where(func.lower(Repo.full_name) == named[1].lower())
    with services.store.read() as db:
        found = {row.full_name: (row, landing) for row, landing in db.execute(query)}
        if not found:
            raise NoReplay(f"The store has no record that {pull} landed. Check the number.")
        if len(found) > 1:
            raise NoReplay(f"Say which: {', '.join(f'{name}#{named[2]}' for name in found)}.")
        [(row, landing)] = found.values()
        facts = LandingFacts.model_validate(landing.facts)
        runs = [db.get_one(Run, run) for run in (*facts.test_runs, *facts.verifier_runs)]
    if not (runs := [run for run in runs if run.state == "done"]):
        raise NoReplay(f"No gate ran in a container for {pull}, so there is nothing to run again.")
    return Repository(services, row), runs


def replay(
    repo: Repository, sandbox: Sandbox, runs: Sequence[Run], *, network: bool, verifier: bool
) -> Iterator[Comparison]:
    """It writes nothing, to the store or to GitHub."""
    services = repo.services
    for run in runs:
        request, then = RunRequest.model_validate(run.request), RunResult.model_validate(run.result)
        gate = f"{run.purpose} (run {run.id}) on tree {then.tree[:12]}, image {then.image[7:19]}"
        if request.role != "runner" and not verifier:
            yield Comparison("skipped", gate, ["To ask the Verifier again, add --verifier."])
        elif (request.network or request.secrets) and not network:
            yield Comparison("skipped", gate, ["It reaches outside. To run it, add --network."])
        elif not then.image or not (
            image := sandbox.images.recorded(then.image, then.image_content)
        ):
            why = f"This Docker engine lacks the image {then.image}. Pull or load it, as it was."
            yield Comparison("UNKNOWN", gate, [why])
        else:
            repo.need(*request.commits)
            if not (policy := repo.policy_at(request.trunk).policy):
                raise NoReplay(f"This version cannot read the policy at {request.trunk}.")
            grant = services.operator.grant(repo.name)
            context = RunContext(
                f"replay-{run.id}",
                repo.git,
                policy,
                sandbox,
                services.providers,
                grant,
                outside=OnGitHub(repo),
            )
            yield _compare(gate, then, perform(context, request, image))


def _compare(gate: str, then: RunResult, now: RunResult) -> Comparison:
    if now.outcome == "unfit":
        return Comparison("UNKNOWN", gate, [now.reason])
    if _summary(then) == _summary(now):
        return Comparison("same", gate, _summary(now))
    details = [f"then: {line}" for line in _summary(then)]
    details += [f"now:  {line}" for line in [*_summary(now), now.reason] if line]
    for done in now.commands:
        if done.exit_code:
            details += end_of(done.hidden_output or done.output, SHOWN_BYTES).splitlines()
    return Comparison("DIFFERENT", gate, details)


def _summary(result: RunResult) -> list[str]:
    """Output is left out: it holds times and other things that always differ."""
    outcome = str((result.report or {}).get("outcome", result.outcome))
    return [outcome, *(f"exit {done.exit_code}: {done.command}" for done in result.commands)]
