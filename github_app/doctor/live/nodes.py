"""The issues that a rehearsal opens, and how what it made is known again later."""

import re
from dataclasses import dataclass

from github_app.doctor.live.project import GUARDED, SEALED
from handlers.repository import Repository
from ledger.work import Change
from policies.issues.briefs import NODE_BRANCH_PREFIX
from policies.model.github import Issue
from policies.rules.branches import CANDIDATE_PREFIX

TITLE_PREFIX = "Rehearsal "
# Bottom first. Like candidates, they lie where the App may delete a branch.
NATIVE_STACK = ("base", "lower", "upper")
_OF_THE_LINE = re.compile(rf"{CANDIDATE_PREFIX}(\d+|\d+T\d+Z-({'|'.join(NATIVE_STACK)}))")


@dataclass(frozen=True)
class Part:
    name: str
    purpose: str
    folder: str = "work/"
    is_stacked: bool = False


# One hold keeps the root and its three children back. Lifting it lets them into the line in the
# same moment, however slowly a person approves, and siblings cannot be tested on their own heads.
ALONE = Part("alone", "a node that lands by itself")
ROOT = Part("root", "the root of a stack, which is held")
LEFT = Part("left", "a child of the root", is_stacked=True)
RIGHT = Part("right", "a second child of the root", is_stacked=True)
PERMITTED = Part("guarded", "a protected path with its approver", GUARDED, is_stacked=True)
FORBIDDEN = Part("sealed", "a protected path without its approver", SEALED)
PARTS = (ALONE, ROOT, LEFT, RIGHT, PERMITTED, FORBIDDEN)
CHILDREN = tuple(part for part in PARTS if part.is_stacked)


@dataclass(frozen=True)
class Node:
    part: Part
    issue: int
    file: str

    @property
    def branch(self) -> str:
        return branch_of(self.issue)


def open_nodes(repo: Repository, stamp: str) -> dict[Part, Node]:
    """They bear no label: one from the App would count for nothing."""
    nodes: dict[Part, Node] = {}
    for part in PARTS:
        file = f"{part.folder}{stamp}-{part.name}.txt"
        body = f"Write the file {file}\n\n### Blast radius\n{file}\n"
        if part.is_stacked:
            body += f"\n### Stacked on\n#{nodes[ROOT].issue}\n"
        issue = repo.github.create_issue(f"{TITLE_PREFIX}{stamp}: {part.purpose}", body)
        nodes[part] = Node(part, issue.number, file)
    return nodes


def branch_of(issue: int) -> str:
    return f"{NODE_BRANCH_PREFIX}{issue}"


def issues_made(repo: Repository) -> list[Issue]:
    """By any rehearsal. GitHub is asked, so that one which was killed is not forgotten."""
    return [
        issue
        for issue in repo.github.issues(state="all")
        if not issue.is_pull
        and issue.author.lower() == repo.bot
        and issue.title.startswith(TITLE_PREFIX)
    ]


def is_own_branch(branch: str, issues: list[Issue]) -> bool:
    return bool(_OF_THE_LINE.fullmatch(branch)) or branch in {branch_of(i.number) for i in issues}


def change_of(repo: Repository, issue: int) -> Change | None:
    with repo.store.read() as db:
        return db.get(Change, (repo.id, issue))
