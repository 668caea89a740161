"""Pull requests: reading, reviewing and merging."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import islice, takewhile

from forge.errors import GitHubError, NotFound
from forge.parsers import (
    Json,
    credited,
    parse_async_merge,
    parse_pull,
    parse_review,
    parse_review_comment,
)
from forge.repo.issues import Issues
from forge.session import PAGE_SIZE
from policies.model.github import AsyncMerge, Pull, Review, ReviewComment
from policies.runs.verdicts import LineComment

QUEUE_ENTRY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { id mergeQueueEntry { headCommit { oid } baseCommit { oid } } }
  }
}"""
RESOLVED = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}"""
ENQUEUE = """
mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""


class Pulls(Issues):
    def pull(self, number: int) -> Pull:
        return parse_pull(self._session.get(self._path("pulls", number)))

    def pulls(
        self,
        state: str = "open",
        head: str | None = None,
        base: str | None = None,
        limit: int | None = None,
        since: datetime | None = None,
    ) -> list[Pull]:
        """Most recently updated first. `head` is a branch of this repository, never a fork's."""
        # A whole list is read in order of creation, which updates cannot shuffle between pages.
        partial = limit is not None or since is not None
        found = self._session.items(
            self._path("pulls"),
            state=state,
            head=head and f"{self.owner}:{head}",
            base=base,
            sort="updated" if partial else "created",
            direction="desc",
            per_page=min(limit or PAGE_SIZE, PAGE_SIZE),
        )
        recent = takewhile(lambda p: not since or p.updated_at >= since, map(parse_pull, found))
        wanted = (p for p in recent if not head or (p.head_ref == head and not p.is_fork))
        unique = {pull.number: pull for pull in islice(wanted, limit)}
        return sorted(unique.values(), key=lambda pull: pull.updated_at, reverse=True)

    def create_pull(self, head: str, base: str, title: str, body: str, draft: bool = False) -> Pull:
        fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
        return parse_pull(self._session.write("POST", self._path("pulls"), fields))

    def edit_pull(
        self,
        number: int,
        *,
        title: str | None = None,
        body: str | None = None,
        base: str | None = None,
        state: str | None = None,
    ) -> Pull:
        fields = _given(title=title, body=body, base=base, state=state)
        return parse_pull(self._session.write("PATCH", self._path("pulls", number), fields))

    def request_reviewers(
        self, number: int, users: Sequence[str] = (), teams: Sequence[str] = ()
    ) -> None:
        """Teams go by slug. One name that cannot review makes GitHub refuse them all."""
        fields = {"reviewers": list(users), "team_reviewers": list(teams)}
        self._session.write("POST", self._path("pulls", number, "requested_reviewers"), fields)

    def reviews(self, number: int) -> list[Review]:
        return list(map(parse_review, self._session.items(self._path("pulls", number, "reviews"))))

    def review_comments(self, number: int) -> list[ReviewComment]:
        """The list for one review would lack their lines."""
        found = self._session.items(self._path("pulls", number, "comments"))
        return list(map(parse_review_comment, found))

    def resolved_threads(self, number: int) -> set[int]:
        """The first comment of each."""
        found, page = set(), {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            asked = {"owner": self.owner, "name": self.name, "number": number}
            data = self._session.graphql(RESOLVED, **asked, after=page["endCursor"])
            threads = data["repository"]["pullRequest"]["reviewThreads"]
            resolved = (one for one in threads["nodes"] if one and one["isResolved"])
            found |= {
                int(c["fullDatabaseId"]) for one in resolved for c in one["comments"]["nodes"]
            }
            page = threads["pageInfo"]
        return found

    def reply_in_thread(self, number: int, thread: int, body: str) -> None:
        path = self._path("pulls", number, "comments", thread, "replies")
        self._session.write("POST", path, {"body": body})

    def comment_on_lines(
        self, number: int, commit: str, body: str, comments: Sequence[LineComment]
    ) -> None:
        """A review that neither approves nor requests changes."""
        lines = [
            {"path": c.path, "line": c.line, "side": "RIGHT", "body": c.text} for c in comments
        ]
        fields = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": lines}
        self._session.write("POST", self._path("pulls", number, "reviews"), fields)

    def addresses_of(self, number: int, login: str) -> set[str]:
        """Those under which this account wrote the pull request's commits."""
        commits = self._session.items(self._path("pulls", number, "commits"))
        own = (one for one in commits if (one.get("author") or {}).get("login") == login)
        return {one["commit"]["author"]["email"] for one in own}

    def credited_in(self, number: int) -> set[str]:
        """The accounts that GitHub takes for its commits' authors and committers."""
        return credited(self._session.items(self._path("pulls", number, "commits")))

    def merged_as(self, commit: str) -> Pull | None:
        listed = self._session.get(self._path("commits", commit, "pulls"))
        return next((parse_pull(one) for one in listed if one.get("merged_at")), None)

    def update_branch(self, number: int, expected: str) -> None:
        """GitHub merges the base in a little later."""
        path = self._path("pulls", number, "update-branch")
        self._session.write("PUT", path, {"expected_head_sha": expected})

    def create_stack(self, numbers: Sequence[int]) -> None:
        """One of GitHub's native stacks, bottom first. NotFound where there are none."""
        self._session.write("POST", self._path("stacks"), {"pull_requests": list(numbers)})

    def turn_to_merge(self) -> AbstractContextManager[None]:
        """Merges are sent at once, so that nothing can change between the last look and them."""
        return self._session.pacing.next_turn()

    def merge(self, number: int, sha: str, method: str, title: str, message: str) -> str:
        """The trunk's new commit. Conflict: the head moved. NotAllowed: a rule, or the base."""
        fields = _given(sha=sha, merge_method=method, commit_title=title, commit_message=message)
        path = self._path("pulls", number, "merge")
        return str(self._session.write_now("PUT", path, fields)["sha"])

    def merge_async(
        self,
        number: int,
        sha: str,
        method: str | None,
        title: str | None,
        message: str | None,
        action: str = "direct_merge",
    ) -> AsyncMerge:
        """Also merges every open pull request below this one in a native stack."""
        fields = _given(sha=sha, merge_action=action)
        if action != "merge_queue":  # A queue has its own method and message.
            fields |= _given(merge_method=method, commit_title=title, commit_message=message)
        try:
            answer = self._session.write_now(
                "PUT", self._path("pulls", number, "merge-async"), fields
            )
        except GitHubError as error:
            if isinstance(error, NotFound) and action == "merge_queue":
                return self._enqueue(number, sha)
            # One that is already pending (409) or cannot start (400) comes with a result.
            answer = error.body
            if error.status not in {400, 409} or "details" not in (answer or {}):
                raise
        return parse_async_merge(answer)

    def merge_async_status(self, number: int, uuid: str) -> AsyncMerge:
        return parse_async_merge(
            self._session.get(self._path("pulls", number, "merge-async", uuid))
        )

    def queued_as(self, number: int) -> tuple[str, str] | None:
        """The commit that the queue has made of it, and that commit's base."""
        entry = self._in_the_queue(number)["mergeQueueEntry"] or {}
        head, base = entry.get("headCommit"), entry.get("baseCommit")
        return (head["oid"], base["oid"]) if head and base else None

    def _enqueue(self, number: int, sha: str) -> AsyncMerge:
        """Enterprise Server has the queue, but no `merge-async`."""
        pull = self._in_the_queue(number)
        if pull["mergeQueueEntry"] is None:
            self._session.graphql(ENQUEUE, id=pull["id"], head=sha)
        return AsyncMerge("enqueued", None, None, "")

    def _in_the_queue(self, number: int) -> Json:
        found = self._session.graphql(QUEUE_ENTRY, owner=self.owner, name=self.name, number=number)
        pull: Json = found["repository"]["pullRequest"]
        return pull

    def landed_commit(self, number: int) -> str | None:
        """The last commit that the merge put on the base. None until GitHub has recorded one."""
        # `merge_commit_sha` is only a trial merge while open, and is gone in API 2026-03-10.
        merges = (event for event in self.issue_events(number) if event.event == "merged")
        return next((event.commit_id for event in merges), None)


def _given(**fields: str | None) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value is not None}
