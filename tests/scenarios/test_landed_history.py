"""What a landing leaves in the trunk's history: people's words, and nothing that was taken out."""

import pytest

from policies.rules.marker import says_skip_ci
from tests.support.lines import (
    CI,
    MERGE,
    NO_CHECKS,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    node,
    obedient,
    said,
    seen_by_ci,
)

FOOTERS = [
    "BREAKING CHANGE: the old flag is gone",
    "Co-authored-by: Example <example@example.com>",
    "Signed-off-by: developer <developer@example.com>",
]


def test_a_squash_keeps_the_authors_words_credits_and_sign_offs(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    words = "Thanks, @reviewer. Fixes #99.\n\n" + "\n".join(FOOTERS)
    pull.push({"a": "2"}, f"feat!: drop the old flag\n\n{words}", force=True)
    r.commit({"other": "1"})

    ask(pull)

    trailers = f"Approved-by: reviewer\nTested-head: {pull.head}"
    assert r.log()[0] == f"feat!: drop the old flag (#1)\n\n{words}\n{trailers}"


def test_a_squash_lists_only_its_own_commits_and_credits_whoever_wrote_one(repo, stage):
    r = repo(None, NO_CHECKS)
    lower, upper = chain(r, 2)
    upper.push({"b": "1"}, "Mend it [skip ci]", by="reviewer2")
    approve(lower, upper)

    upper.label(MERGE)

    title, first, second, trailers = r.log()[0].split("\n\n")
    assert (title, first, second) == ("Change shared.txt (#2)", "* Change shared.txt", "* Mend it")
    address = stage.github.world.account("reviewer2").email
    assert trailers.split("\n")[:-1] == [
        f"Co-authored-by: reviewer2 <{address}>",
        "Approved-by: reviewer",
    ]


def test_the_repositorys_settings_choose_the_message(repo):
    settings = {"squash_merge_commit_title": "PR_TITLE", "squash_merge_commit_message": "PR_BODY"}
    r = repo(None, NO_CHECKS, **settings)
    pull = r.open_pull({"a": "1"}, body="Why it is needed.")
    pull.edit(title="A better title")

    ask(pull)

    assert r.log()[0].startswith("A better title (#1)\n\nWhy it is needed.\n\nApproved-by")


def test_released_nodes_that_are_squashed_by_hand_bring_no_marker(repo):
    r = repo(CI, obedient())
    lower = node(r, "echo first >src/a")
    upper = node(r, "echo child >src/a; echo child >src/b", on=lower)
    lower.comment("/foureyes modify RUN echo second >src/c")

    lower.pull.comment("/foureyes ci")
    assert (upper.pull.changed_files, seen_by_ci(r, "src/b")) == (["src/a", "src/b"], set())
    upper.pull.comment("/foureyes ci")
    lower.pull.merge()
    upper.pull.merge()

    assert_landed_as_tested(r, lower.pull, upper.pull)


def test_a_release_forces_no_push_where_the_rules_forbid_that(repo):
    r = repo(CI, obedient())
    everywhere = {"ref_name": {"include": ["~ALL"], "exclude": []}}
    rules = {"conditions": everywhere, "rules": [{"type": "non_fast_forward"}]}
    r.api("POST", "/rulesets", {"name": "history", "enforcement": "active", **rules})
    issue = node(r, "echo 1 >src/a")

    issue.pull.approve()

    assert_landed_as_tested(r, issue.pull)
    assert says_skip_ci(issue.pull.commits[0]["commit"]["message"])


@pytest.mark.parametrize(("method", "opened"), [("merge", "before"), ("rebase", "after")])
def test_a_commit_that_was_purged_from_the_trunk_does_not_come_back(repo, method, opened):
    r = repo(None, NO_CHECKS | {"merge_method": method})
    leak = r.commit({"key.pem": "secret"})

    def purge():
        r.commit({"key.pem": None, "clean": "1"}, amend=True)

    r.create_branch("older", r.write_commit({"a": "1"}, "Work", leak, "developer"))
    if opened == "after":
        purge()
    r.api("POST", "/pulls", {"title": "Work", "head": "older", "base": "main"}, "developer")
    (pull,) = r.pulls
    if opened == "before":
        purge()

    ask(pull)
    assert (r.merged, len(said(pull, f"It holds `{leak[:12]}`, which a force-push took"))) == (
        [],
        1,
    )

    rebased = r.write_commit({"a": "1"}, "Work", r.tip(), "developer")
    r.api("PATCH", "/git/refs/heads/older", {"sha": rebased, "force": True}, "developer")
    if opened == "after":
        pull.approve()  # The diff that was approved held the key.
    assert r.merged == [pull]
    assert leak not in [commit["sha"] for commit in r.items("/commits")]


def test_the_apps_commits_carry_its_own_address(repo, stage):
    r = repo(None, obedient(required_checks=[]))
    issue = node(r, "echo 1 >src/a")
    issue.pull.approve()

    bot = stage.github.app.bot
    made = [*issue.pull.commits, *r.items("/commits?sha=foureyes/audit")]
    addresses = {one["commit"][role]["email"] for one in made for role in ("author", "committer")}
    assert addresses == {f"{bot.id}+{bot.login}@users.noreply.127.0.0.1"}
