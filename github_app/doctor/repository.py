"""One repository: its policy, its rules, and whether its agents and tests can run."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from github_app.doctor.finding import Finding, fault, good, warning
from github_app.doctor.rules import audit_finding, target_findings
from handlers.repository import Repository
from handlers.run.agent import lacks_price, lacks_provider
from handlers.run.context import RunContext
from handlers.run.messages import program_missing
from handlers.run.outside import OnGitHub
from handlers.run.perform import perform
from policies.config import POLICY_PATH, Agent, Policy
from policies.config.budget import narrow
from policies.config.file import BaseError
from policies.config.model import StagedTest, Verifier
from policies.evidence.statement import AUDIT_BRANCH
from policies.paths.rules import Radius
from policies.rules.branch_rules import BranchRules
from policies.rules.branches import is_target
from policies.rules.doubts import doubts
from policies.runs.capacity import not_granted
from policies.runs.requests import RunRequest, RunResult
from policies.stacks.workflows import workflows_at
from policies.text.excerpts import end_of
from sandbox.containers import Sandbox
from sandbox.gateway.prices import pricing
from sandbox.presets import PRESETS

SHOWN_BYTES = 1200
MAX_TARGETS = 20


def findings(repo: Repository, sandbox: Sandbox, *, tests: bool) -> Iterator[Finding]:
    services, trunk = repo.services, repo.tip(repo.trunk)
    file = repo.policy_at(trunk) if trunk else None
    if file and isinstance(file.error, BaseError):
        yield fault(
            "The base policy cannot be used, so nothing passes.", "See under GitHub, above."
        )
        return
    if file and file.error:
        yield fault(f"{POLICY_PATH} has mistakes, so nothing passes.", str(file.error))
        return
    if not trunk or not file or not file.policy:
        yield warning(f"{repo.trunk} has no {POLICY_PATH}.", "Run `foureyes init` in a clone.")
        return
    policy = file.policy
    yield good("The policy has no mistakes")
    for one in file.ignored:
        yield warning(f"{POLICY_PATH}, {one}", "It has no effect. Take it out, or change the base.")
    for doubt in doubts(policy, workflows_at(repo.git, trunk)):
        yield warning(doubt, f"See {POLICY_PATH}.")
    yield from _targets(repo, policy)
    yield audit_finding(repo.github.rules(AUDIT_BRANCH))
    if not policy.builder:
        return
    grant = services.operator.grant(repo.name)
    context = RunContext(
        "doctor", repo.git, policy, sandbox, services.providers, grant, outside=OnGitHub(repo)
    )
    limits = narrow(services.operator.budget, policy.budget)
    request = RunRequest(role="runner", commit=trunk, trunk=trunk, limits=limits)
    reaching: list[StagedTest | Verifier | None]
    reaching = [policy.tests.integration, policy.tests.e2e, policy.verifier]
    for staged in filter(None, reaching):
        asked = request.model_copy(update={"network": staged.network, "secrets": staged.secrets})
        if why := not_granted(asked, grant):
            yield fault(why)
    agents = [agent for agent in (policy.builder, policy.verifier, policy.tester) if agent]
    yield from map(fault, {why for a in agents if (why := lacks_provider(a, context.providers))})
    for model in sorted({agent.model for agent in agents if agent.model}):
        if why := lacks_price(model, pricing(services.operator, model), limits):
            yield fault(why)
    # The stand-in calls no model.
    unpriced = replace(limits, money=None, node_money=None)
    image = _image(context, request.model_copy(update={"limits": unpriced}), agents)
    yield image
    if tests and image.level == "ok":
        yield _tests(context, request)


def _targets(repo: Repository, policy: Policy) -> Iterator[Finding]:
    """Targets that have the same rules are spoken of together."""
    others = [
        name for name in repo.branches if name != repo.trunk and is_target(name, repo.trunk, policy)
    ]
    for pattern in Radius(policy.branches).unmatched(repo.branches):
        yield warning(f"No branch matches {pattern}.", "Look for a typo under `branches`.")
    by_rules: dict[BranchRules, list[str]] = {}
    for name in (repo.trunk, *sorted(others)[-MAX_TARGETS:]):
        by_rules.setdefault(repo.github.rules(name), []).append(name)
    methods = repo.github.info().merge_methods
    for rules, names in by_rules.items():
        for found in target_findings(policy, rules, methods, repo.services.github.app_id):
            yield replace(found, text=f"{', '.join(names)}: {found.text}") if others else found


def _image(context: RunContext, request: RunRequest, agents: Sequence[Agent]) -> Finding:
    """Starts a stand-in for the Builder, which looks for the real ones' programs."""
    programs = sorted({PRESETS[agent.agent].program for agent in agents if agent.agent})
    look = f'for it in {shlex.join(programs)}; do command -v "$it" >/dev/null || echo "$it"; done'
    models = [a.model for a in agents if a.model and not lacks_provider(a, context.providers)]
    stand_in = Agent(command=look, model=next(iter(models), None))
    context = replace(context, policy=context.policy.model_copy(update={"builder": stand_in}))
    result = perform(context, request.model_copy(update={"role": "builder"}))
    name = context.policy.image or f"from {context.policy.dockerfile}"
    if result.outcome != "finished":
        return fault(result.reason, _evidence(result))
    if missing := result.output.split():
        return fault(program_missing(missing[0], name))
    return good(f"Agents can start in the image {name} ({result.image[:19]})")


def _tests(context: RunContext, request: RunRequest) -> Finding:
    tests = context.policy.tests
    if not (commands := tuple(test.command for test in tests.unit)):
        return warning(
            "The policy has no `tests.unit`.",
            "Add it, or agents' work is not tested before it is pushed.",
        )
    asked = request.model_copy(update={"commands": commands, "canary_commands": commands})
    result = perform(context, asked)
    if result.outcome != "passed":
        text = f"As the default branch is, every agent's work would fail its tests. {result.reason}"
        return fault(text, _evidence(result))
    if not tests.canary:
        remedy = "Add `tests.canary`, a test that must fail. It catches an agent that rigs tests."
        return warning("The unit tests pass on the default branch, but have no canary.", remedy)
    return good("The unit tests pass on the default branch, and fail with the canary")


def _evidence(result: RunResult) -> str:
    failed = [
        f"$ {done.command}\n{end_of(done.hidden_output or done.output, SHOWN_BYTES)}"
        for done in result.commands
        if done.exit_code
    ]
    return "\n".join(failed) or end_of(result.output, SHOWN_BYTES)
