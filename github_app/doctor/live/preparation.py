"""Whether a repository may be rehearsed on. What it lacks is the operator's to push or import."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from github_app.audit.trail import BadInput
from github_app.doctor.live.nodes import is_own_branch, issues_made
from github_app.doctor.live.project import DEFAULT_IMAGE, Project
from github_app.ruleset import CHECKS, ruleset
from handlers.repository import Repository
from ledger.line import Landing
from policies.config import Policy
from policies.config.file import policy_file
from policies.evidence.statement import AUDIT_BRANCH
from policies.messages import line
from policies.rules.branch_rules import RuleCheck
from policies.rules.pace import why_alone
from sandbox.errors import EngineDown, Unfit
from sandbox.images import Images

ELSEWHERE = "Nothing was changed. Make a new repository with no README, and rehearse there."
OTHER_IMAGE = (
    "The first commit names the image and cannot be changed, so for another one, make a new"
    " repository with no README and rehearse there with --image NAME."
)


@dataclass(frozen=True)
class Wishes:
    """What the command line says of the first commit."""

    reviewer: str | None
    solo: bool
    image: str | None


def prepared(
    repo: Repository, wishes: Wishes, directory: Path, images: Images
) -> tuple[Project, Policy]:
    """Raises BadInput, with what to do, until the first commit and the rules are there."""
    pushed = _pushed_project(repo) if repo.branches else None
    project = pushed or _new_project(wishes)
    _check_wishes(project, wishes)
    policy = _policy(repo, project)
    if not repo.permission(project.reviewer).can_write:
        raise BadInput(
            f"{project.reviewer} may not write to {repo.name}, so their approval would not count."
            f" Check the login, or add them at {repo.github.html_url}/settings/access."
        )
    _check_image(images, project.image, is_pushed=pushed is not None)
    rules = repo.github.rules(repo.trunk)
    pinned = {RuleCheck(name, repo.services.github.app_id) for name in CHECKS}
    has_rules = rules.pull_request and rules.up_to_date and pinned <= set(rules.required_checks)
    if not pushed or not has_rules:
        steps = [] if pushed else [_to_push(repo, project, directory)]
        steps += [] if has_rules else [_to_import(repo, policy, directory)]
        steps.append("Run this command again.")
        numbered = (f"{number}. {step}" for number, step in enumerate(steps, start=1))
        opening = "The App pushes to no default branch and edits no rules, so this is up to you:"
        raise BadInput("\n\n".join([opening, *numbered]))
    if (cause := why_alone(policy, rules)) or rules.merge_queue:
        why = line.why_alone(cause) if cause else "it has a merge queue"
        raise BadInput(
            f"The line of {repo.name} cannot test several changes at once, because {why}."
            " Exempt this repository from every rule but those that were prepared for it."
        )
    return project, policy


def _new_project(wishes: Wishes) -> Project:
    if not wishes.reviewer:
        raise BadInput(
            "Name who will approve, with --reviewer LOGIN. Someone else must set the labels."
            " If you are alone, give your own login and --solo."
        )
    return Project(wishes.reviewer, wishes.solo, wishes.image or DEFAULT_IMAGE)


def _pushed_project(repo: Repository) -> Project:
    issues = issues_made(repo)
    for branch in repo.branches:
        if branch not in (repo.trunk, AUDIT_BRANCH) and not is_own_branch(branch, issues):
            raise BadInput(f"No rehearsal made the branch {branch} of {repo.name}. {ELSEWHERE}")
    tip = repo.tip(repo.trunk)
    *later, first = repo.git.first_parents(tip) if tip else [None]
    if not first or not (project := Project.at(repo.git, first.sha)):
        raise BadInput(
            f"{repo.name} does not begin with a commit that this version of Foureyes prepared."
            f" {ELSEWHERE}"
        )
    with repo.store.read() as db:
        rows = db.scalars(select(Landing).filter_by(repo=repo.id, state="verified"))
        landed = {row.commit for row in rows if row.number in {one.number for one in issues}}
    for commit in filter(None, later):
        if commit.sha not in landed:
            raise BadInput(
                f"{repo.name} has a commit that no rehearsal of this installation landed:"
                f" {commit.sha[:12]}. {ELSEWHERE}"
            )
    return project


def _check_wishes(project: Project, wishes: Wishes) -> None:
    asked = Project(
        wishes.reviewer or project.reviewer,
        wishes.solo or project.solo,
        wishes.image or project.image,
    )
    if asked != project:
        given = f"--reviewer {project.reviewer}{' --solo' * project.solo} --image {project.image}"
        raise BadInput(
            f"The first commit was prepared with {given}."
            " Leave those options out, or rehearse on a new repository."
        )


def _check_image(images: Images, name: str, *, is_pushed: bool) -> None:
    try:
        images.pull(name)
    except (EngineDown, Unfit) as error:
        remedy = (
            f"Give this machine's Docker that image, with `docker pull`, `load` or `tag`, and run"
            f" this again. {OTHER_IMAGE}"
            if is_pushed
            else "No first commit was prepared. Run this again with --image NAME, for an image"
            " that this machine's Docker has or can pull."
        )
        raise BadInput(f"The sandbox's base image cannot be had. {error}\n{remedy}") from None


def _policy(repo: Repository, project: Project) -> Policy:
    file = policy_file(project.policy.encode(), repo.base)
    if not file.policy:
        raise BadInput(f"The rehearsal's policy cannot be used:\n{file.error}")
    if project.solo and not file.policy.approvals.allow_self_approval:
        raise BadInput("The base policy allows no self-approval. Rehearse without --solo.")
    for role, agent in (("Verifier", file.policy.verifier), ("Tester", file.policy.tester)):
        if agent and agent.model:
            raise BadInput(
                f"The base policy brings its own {role}, and a rehearsal calls no model."
                " Rehearse while the App runs without FOUREYES_BASE_POLICY."
            )
    return file.policy


def _to_push(repo: Repository, project: Project, directory: Path) -> str:
    path = directory / "first-commit.git"
    project.write(path, repo.trunk)
    git = ["git", f"--git-dir={path}"]
    return (
        "Read the first commit, and push it. It has a workflow, so a token needs that scope.\n"
        f"     {shlex.join([*git, 'show'])}\n"
        f"     {shlex.join([*git, 'push', repo.github.git_url, repo.trunk])}"
    )


def _to_import(repo: Repository, policy: Policy, directory: Path) -> str:
    path = directory / "ruleset.json"
    path.write_text(json.dumps(ruleset(policy, repo.services.github.app_id), indent=2) + "\n")
    return (
        'Import the rules, with "New ruleset" and "Import a ruleset". On a free plan, GitHub\n'
        "   enforces them only in a public repository.\n"
        f"     {path}\n"
        f"     {repo.github.html_url}/settings/rules"
    )
