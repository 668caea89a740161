"""The App's own commits meet a repository's rules for sign-offs and titles."""

from github_app.trial.people.rules import Rules
from tests.support.lines import NO_CHECKS, ask, node, obedient

SIGN_OFF = "\nSigned-off-by: foureyes[bot] <"


def messages(pull):
    return [one["commit"]["message"] for one in pull.commits]


def test_a_nodes_commits_and_merge_are_signed_off_and_titled(repo):
    r = repo(policy=obedient(required_checks=[], commits={"title": "chore: {title}"}))
    r.configure(web_commit_signoff_required=True)
    pull = node(r, "echo 1 > src/a").pull
    (marked,) = messages(pull)

    pull.approve()

    assert marked.endswith("[skip ci]") and pull.title == "chore: Do the work"
    for message in (marked, *messages(pull), r.log()[0]):
        assert message.startswith("chore: Do the work") and message.count(SIGN_OFF) == 1


def test_a_restack_leaves_dependabot_its_branch(repo):
    policy = NO_CHECKS | {"commits": {"sign_off": True, "title": "chore: {title}"}}
    r = repo(policy=policy, rules=Rules(checks=["foureyes/stack"], strict=True))
    pull = r.open_pull({"a": "1"}, branch="dependabot/pip/widget-2.0")
    r.commit({"moved": "1"})

    ask(pull)

    theirs, restack = messages(pull)
    assert (
        restack.startswith("chore: Restack onto main\n\n[dependabot skip]") and SIGN_OFF in restack
    )
    assert pull.merged and SIGN_OFF not in theirs
    assert "dependabot skip" not in r.log()[0]


def test_the_title_of_a_persons_merge_follows_the_pattern(repo):
    r = repo(policy={"required_checks": [], "commits": {"title": "chore: {title}"}})

    ask(r.open_pull({"a": "1"}, title="Improve a"), r.open_pull({"b": "1"}, title="fix: b"))

    assert [one.partition("\n")[0] for one in r.log()[:2]] == [
        "fix: b (#2)",
        "chore: Improve a (#1)",
    ]
