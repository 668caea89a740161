"""Anyone can make GitHub's own stack of our pull requests, at any time."""

import pytest

from tests.support.lines import (
    CI,
    EAGER_CI,
    MERGE,
    MERGING,
    NEEDS_CI,
    approve,
    assert_landed_as_tested,
    chain,
    merge_requests,
    node,
    obedient,
    said,
    seen_by_ci,
)
from tests.support.stores import until


@pytest.mark.parametrize("github_rebases", [True, False])
def test_only_the_bottom_is_merged_and_the_rest_is_tested_again(repo, github_rebases):
    r = repo(CI, NEEDS_CI)
    r.sim.quirks.skip_stack_rebase = not github_rebases
    r.sim.quirks.rewrite_review_commits = True
    pulls = chain(r, 3)
    r.stack(*pulls)
    r.commit({"other": "1"})
    approve(*pulls)

    pulls[-1].label(MERGE)

    until(lambda: r.merged == pulls)
    r.settle()
    assert_landed_as_tested(r, *pulls)
    asked = [request.path.split("/pulls/")[1] for request in merge_requests(r)]
    assert asked == [f"{pull.number}/merge-async" for pull in pulls]
    assert [one.title[-16:] for one in r.issues] == ["straight to main"]


def test_a_stack_made_just_before_the_merge_does_not_carry_an_unapproved_member_in(repo):
    r = repo(CI, NEEDS_CI)
    lower, middle, upper = chain(r, 3)
    approve(lower, upper)
    r.sim.before("PUT", MERGING, lambda: r.stack(lower, middle, upper))

    upper.label(MERGE)

    until(lambda: lower.merged)
    r.settle()
    assert [request.status for request in merge_requests(r)] == [403, 202]
    assert (r.merged, middle.base) == ([lower], "main")


def test_a_native_stack_of_nodes_lands_and_githubs_rebase_releases_nothing(repo):
    r = repo(EAGER_CI, obedient())
    lower = node(r, "echo parent >src/a")
    upper = node(r, "echo child >src/b", on=lower)
    r.stack(lower.pull, upper.pull)
    r.commit({"other": "1"})

    lower.pull.approve()

    until(lambda: lower.state == "closed")
    r.settle()
    assert seen_by_ci(r, "src/b") == set()
    upper.pull.approve()
    until(lambda: upper.pull.merged)
    assert_landed_as_tested(r, lower.pull, upper.pull)


def test_githubs_rebase_does_not_take_unreleased_work_to_ci_under_a_persons_commit(repo):
    r = repo(EAGER_CI, obedient())
    lower = node(r, "echo parent >src/a")
    middle = node(r, "echo seen >src/b", on=lower)
    top = r.open_pull({"c": "1"}, on=middle.pull).label(MERGE)
    middle.comment("/foureyes modify RUN echo unseen >src/b")
    r.stack(lower.pull, middle.pull, top)

    lower.pull.approve()
    assert (r.merged, "unseen\n" in seen_by_ci(r, "src/b")) == ([], False)
    assert said(lower.pull, f"CI would run #{top.number} with the agent's work")

    middle.pull.comment("/foureyes ci")
    until(lambda: lower.pull.merged)
