"""A pull request with its reviews, labellings and checks, in one GraphQL request.

Only a whole list is handed on. What comes cut short, or with an error, is read by REST instead.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from forge.errors import Forbidden, NotFound, PartialReply, Unprocessable
from forge.parsers import (
    BOT_SUFFIX,
    GHOST,
    Json,
    Origin,
    optional_time,
    reported_run,
    reported_status,
)
from forge.repo.checks import Checks
from forge.repo.pulls import Pulls
from policies.model.github import CheckRun, IssueEvent, Overview, Pull, Review, Status
from policies.rules.checks import Reported

T = TypeVar("T")

_SHARED = """
fragment Who on Actor { __typename login }
fragment Checked on Commit {
  oid
  statusCheckRollup { contexts(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes {
      __typename
      ... on CheckRun {
        databaseId name status conclusion startedAt completedAt permalink title summary text
        checkSuite {
          databaseId status conclusion app { databaseId slug } branch { name }
          checkRuns(first: 1, filterBy: {checkType: ALL}) @include(if: $toMerge) { totalCount }
          workflowRun { event file { path } workflow { databaseId } }
        }
      }
      ... on StatusContext { context state description createdAt targetUrl creator { ...Who } }
    }
  } }
}
"""
CHECKS = (
    """
query(
  $owner: String!, $name: String!, $commit: GitObjectID!, $after: String, $toMerge: Boolean = false
) {
  repository(owner: $owner, name: $name) { object(oid: $commit) { ...Checked } }
}"""
    + _SHARED
)
OVERVIEW = (
    """
query(
  $owner: String!, $name: String!, $number: Int!,
  $commit: GitObjectID, $hasCommit: Boolean!, $toMerge: Boolean!, $after: String
) {
  repository(owner: $owner, name: $name) {
    object(oid: $commit) @include(if: $hasCommit) { ...Checked }
    pullRequest(number: $number) {
      number title body state isDraft createdAt updatedAt mergedAt
      author { ...Who } mergedBy { ...Who }
      headRefName headRefOid headRepository { nameWithOwner }
      isCrossRepository maintainerCanModify baseRefName baseRefOid
      stack { number }
      labels(first: 100) { pageInfo { hasNextPage } nodes { name } }
      reviews(first: 100, states: [APPROVED, CHANGES_REQUESTED, DISMISSED]) {
        pageInfo { hasNextPage }
        nodes {
          fullDatabaseId state submittedAt authorCanPushToRepository
          author { ...Who ... on User { databaseId name } }
        }
      }
      timelineItems(first: 100, itemTypes: [
        LABELED_EVENT, UNLABELED_EVENT, READY_FOR_REVIEW_EVENT,
        BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT
      ]) {
        pageInfo { hasNextPage }
        nodes {
          __typename
          ... on LabeledEvent { createdAt actor { ...Who } label { name } }
          ... on UnlabeledEvent { createdAt actor { ...Who } label { name } }
          ... on ReadyForReviewEvent { createdAt }
          ... on BaseRefChangedEvent { createdAt }
          ... on AutomaticBaseChangeSucceededEvent { createdAt }
        }
      }
      commits(last: 1) { nodes { commit { ...Checked } } }
      written: commits(first: 100) @include(if: $toMerge) {
        pageInfo { hasNextPage }
        nodes { commit { author { email user { login } } } }
      }
    }
  }
}"""
    + _SHARED
)
THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved path comments(first: 1) { nodes { createdAt } } }
    }
  } }
}"""
# Newest first, down to the text that it was opened with. Each `diff` is a whole version.
EDITS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    body lastEditedAt
    userContentEdits(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { editedAt deletedAt diff }
    }
  } }
}"""
# Enterprise Server has no native stacks, and refuses a query that names them.
OVERVIEW_WITHOUT_STACKS = OVERVIEW.replace("stack { number }", "")
# An upgrade of the server may bring them.
ASK_AGAIN_SECONDS = 3600
_EVENTS = {
    "LabeledEvent": "labeled",
    "UnlabeledEvent": "unlabeled",
    "ReadyForReviewEvent": "ready_for_review",
    "BaseRefChangedEvent": "base_ref_changed",
    "AutomaticBaseChangeSucceededEvent": "automatic_base_change_succeeded",
}
_UNANSWERED = (Forbidden, NotFound, PartialReply, Unprocessable)


class Overviews(Pulls, Checks):
    def overview(
        self, number: int, commit: str | None = None, *, to_merge: bool = False
    ) -> Overview:
        """With the checks of its head, and of `commit`. Raises NotFound for an issue.

        `to_merge` adds what only a landing needs: its commits' authors, and its checks' re-runs.
        """
        try:
            found = self._ask_overview(
                number=number, commit=commit, hasCommit=commit is not None, toMerge=to_merge
            )
            data = found["pullRequest"]
            labels = _whole(data["labels"], lambda label: str(label["name"]))
            commits = [found.get("object"), *(one["commit"] for one in data["commits"]["nodes"])]
            checks = {one["oid"]: _checks(one) for one in commits if one}
            return Overview(
                self.pull(number) if labels is None else _pull(data, labels),
                _whole(data["reviews"], _review),
                _whole(data["timelineItems"], _event),
                {sha: reported for sha, reported in checks.items() if reported is not None},
                _whole(data["written"], _author) if to_merge else None,
            )
        except _UNANSWERED:
            return Overview(self.pull(number), None, None, {}, None)

    def reported(self, commit: str) -> list[Reported]:
        """Every App's check runs, and the latest status of each name."""
        found: list[Reported] = []
        page: Json = {"hasNextPage": True, "endCursor": None}
        try:
            while page["hasNextPage"]:
                data = self._ask(CHECKS, commit=commit, after=page["endCursor"])["object"]
                contexts = _contexts(data) if data else _NOTHING
                found += (_reported(commit, one) for one in _nodes(contexts))
                page = contexts["pageInfo"]
        except _UNANSWERED:
            return self._reported_by_rest(commit)
        return found

    def unresolved_threads(self, number: int, begun_by: datetime | None = None) -> list[str]:
        """The path of each that GraphQL tells of. GitHub itself refuses a merge for any other."""
        paths: list[str] = []
        page: Json = {"hasNextPage": True, "endCursor": None}
        with suppress(*_UNANSWERED):
            while page["hasNextPage"]:
                found = self._ask(THREADS, number=number, after=page["endCursor"])["pullRequest"]
                threads = found["reviewThreads"]
                unresolved = (one for one in _nodes(threads) if not one["isResolved"])
                paths += (one["path"] for one in unresolved if _was_begun(one, begun_by))
                page = threads["pageInfo"]
        return paths

    def ever_reported(self, commit: str) -> list[Reported]:
        """With the runs and statuses that later ones have replaced."""
        return self._reported_by_rest(commit, every=True)

    def description_at(self, number: int, at: datetime) -> str | None:
        """None if it was edited since, and its history lacks the version of that time."""
        page: Json = {"hasNextPage": True, "endCursor": None}
        versions: list[Json] = []
        with suppress(*_UNANSWERED):
            while page["hasNextPage"]:
                found = self._ask(EDITS, number=number, after=page["endCursor"])["pullRequest"]
                if (optional_time(found["lastEditedAt"]) or at) <= at:
                    return str(found["body"])
                versions += _nodes(found["userContentEdits"])
                page = found["userContentEdits"]["pageInfo"]
            earlier = (one for one in versions if datetime.fromisoformat(one["editedAt"]) <= at)
            last = max(earlier, key=lambda one: one["editedAt"], default=None)
            if last and not last["deletedAt"]:
                return str(last["diff"] or "")
        return None

    def _reported_by_rest(self, commit: str, *, every: bool = False) -> list[Reported]:
        read_statuses = self.every_status if every else self.statuses
        try:
            runs, statuses = self.check_runs(commit), read_statuses(commit)
        except (NotFound, Unprocessable):  # A push that was intended may never have arrived.
            return []
        workflows = self.workflows_by_suite(commit) if runs else {}
        return [
            *(reported_run(run, workflows.get(run.suite_id or 0)) for run in runs),
            *(reported_status(status, commit) for status in statuses),
        ]

    def _ask_overview(self, **variables: object) -> Json:
        if time.monotonic() >= self._session.lacks_stacks_until.get(self.name, 0):
            try:
                return self._ask(OVERVIEW, **variables)
            except Unprocessable as refusal:
                if "'stack'" not in refusal.message:
                    raise
                self._session.lacks_stacks_until[self.name] = time.monotonic() + ASK_AGAIN_SECONDS
        return self._ask(OVERVIEW_WITHOUT_STACKS, **variables)

    def _ask(self, query: str, **variables: object) -> Json:
        data = self._session.graphql(query, owner=self.owner, name=self.name, **variables)
        found: Json = data["repository"]
        return found


_NOTHING: Json = {"nodes": [], "pageInfo": {"hasNextPage": False}}


def _contexts(commit: Json) -> Json:
    return commit["statusCheckRollup"]["contexts"] if commit["statusCheckRollup"] else _NOTHING


def _checks(commit: Json) -> list[Reported] | None:
    """With their re-runs, where the list is known to hold every run of their suite."""
    contexts = _contexts(commit)
    found = _whole(contexts, lambda one: _reported(commit["oid"], one))
    if found is None:
        return None
    suites = (one["checkSuite"] for one in contexts["nodes"] if "checkSuite" in one)
    totals = {one["databaseId"]: (one.get("checkRuns") or {}).get("totalCount") for one in suites}
    listed = Counter(one.suite for one in found)

    def counted(run: Reported) -> Reported:
        earlier = (
            (one.suite, one.name) == (run.suite, run.name) for one in found if one.id < run.id
        )
        return replace(run, reruns=sum(earlier))

    return [counted(one) if totals.get(one.suite) == listed[one.suite] else one for one in found]


def _nodes(connection: Json | None) -> list[Json]:
    if connection is None or connection["nodes"] is None or None in connection["nodes"]:
        raise PartialReply(0, "GitHub left out part of a list")
    return list(connection["nodes"])


def _whole(connection: Json, parse: Callable[[Json], T]) -> list[T] | None:
    nodes = _nodes(connection)
    return None if connection["pageInfo"]["hasNextPage"] else list(map(parse, nodes))


def _was_begun(thread: Json, by: datetime | None) -> bool:
    times = (datetime.fromisoformat(one["createdAt"]) for one in _nodes(thread["comments"]))
    return by is None or all(time <= by for time in times)


def _login(actor: Json | None) -> str:
    """As REST has it."""
    if actor is None:
        return GHOST
    is_bot = actor["__typename"] == "Bot"
    return str(actor["login"].removesuffix(BOT_SUFFIX) + BOT_SUFFIX * is_bot)


def _pull(data: Json, labels: list[str]) -> Pull:
    return Pull(
        number=data["number"],
        title=data["title"],
        body=data["body"],
        state="open" if data["state"] == "OPEN" else "closed",
        merged=data["state"] == "MERGED",
        merged_by=_login(data["mergedBy"]) if data["mergedBy"] else None,
        draft=data["isDraft"],
        author=_login(data["author"]),
        labels=tuple(labels),
        head_ref=data["headRefName"],
        head_sha=data["headRefOid"],
        head_repo=(data["headRepository"] or {}).get("nameWithOwner"),
        is_fork=data["isCrossRepository"],
        base_ref=data["baseRefName"],
        base_sha=data["baseRefOid"],
        maintainer_can_modify=data["maintainerCanModify"],
        in_native_stack=bool(data.get("stack")),
        created_at=datetime.fromisoformat(data["createdAt"]),
        updated_at=datetime.fromisoformat(data["updatedAt"]),
        merged_at=optional_time(data["mergedAt"]),
    )


def _review(data: Json) -> Review:
    author = _login(data["author"])
    return Review(
        id=int(data["fullDatabaseId"]),
        author=author,
        is_bot=author.endswith(BOT_SUFFIX),
        state=data["state"],
        commit_id=None,
        body="",
        submitted_at=optional_time(data["submittedAt"]),
        can_write=data["authorCanPushToRepository"],
        author_id=(data["author"] or {}).get("databaseId"),
        author_name=(data["author"] or {}).get("name") or None,
    )


def _author(data: Json) -> tuple[str, str]:
    author = data["commit"]["author"] or {}
    return (author.get("user") or {}).get("login", ""), author.get("email") or ""


def _event(data: Json) -> IssueEvent:
    actor, label = _login(data.get("actor")), (data.get("label") or {}).get("name")
    at = datetime.fromisoformat(data["createdAt"])
    return IssueEvent(0, _EVENTS[data["__typename"]], actor, "[" in actor, label, None, at)


def _reported(commit: str, data: Json) -> Reported:
    if data["__typename"] == "StatusContext":
        state = "pending" if data["state"] == "EXPECTED" else data["state"].lower()
        at, said = datetime.fromisoformat(data["createdAt"]), data["description"] or ""
        by, url = _login(data["creator"]), data["targetUrl"] or ""
        return reported_status(Status(0, data["context"], state, by, said, at, url), commit)
    suite = data["checkSuite"]
    app, started = suite["app"] or {}, suite["workflowRun"]
    run = CheckRun(
        id=data["databaseId"],
        name=data["name"],
        head_sha=commit,
        external_id="",
        app_id=app.get("databaseId"),
        app_slug=app.get("slug", ""),
        suite_id=suite["databaseId"],
        status=data["status"].lower(),
        conclusion=data["conclusion"] and data["conclusion"].lower(),
        started_at=optional_time(data["startedAt"]),
        completed_at=optional_time(data["completedAt"]),
        url=data["permalink"],
        **{key: data[key] or "" for key in ("title", "summary", "text")},
    )
    origin = started and Origin(
        started["workflow"]["databaseId"],
        started["event"],
        (suite["branch"] or {}).get("name"),
        (started["file"] or {}).get("path"),
        (suite["conclusion"] or "").lower() or None if suite["status"] == "COMPLETED" else None,
    )
    return reported_run(run, origin)
