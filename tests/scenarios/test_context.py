"""What passes from a node to those that are stacked on it."""

from sqlalchemy import select

from ledger.work import Context
from tests.support.builds import BUILD, ESCALATED, runs
from tests.support.nodes import (
    BLOCKED,
    HANG,
    answer,
    attempts,
    body,
    node,
    prompts,
    said,
    scripted,
    status,
    work,
)
from tests.support.stores import until

FILES = {"src/a": "old\n"}
STOP = answer("blocked")


def contexts(stage, issue):
    query = select(Context.text).filter_by(repo=issue.repo.id, node=issue.number)
    with stage.store.read() as db:
        return list(db.scalars(query.order_by(Context.version)))


def order_again(stage, issue, text):
    stage.github.pass_time(5)
    with issue.repo.unsettled():
        issue.edit(body=text)
        issue.unlabel(BUILD).label(BUILD)


def test_a_child_starts_when_its_parent_opens_and_is_retested_when_that_changes(repo, stage):
    r = repo(FILES, scripted(verifier=True))
    judge = answer("approve", context="Names are short.")
    parent = node(r, STOP, acceptance="test -s src/a", judge=judge)
    child = node(r, "cp src/a src/b", on=parent, acceptance="grep one src/a")
    assert status(child).startswith("**Building.** It starts when the pull request of #1 opens.")
    assert not runs(stage, child)

    parent.comment("/foureyes modify DO: echo one >src/a")

    (context,) = contexts(stage, child)
    assert "Names are short." in context and "test -s src/a: passed" in context
    (prompt,) = prompts(stage, child)
    assert context in prompt and "echo one" not in prompt
    assert (child.pull.base, child.pull.changed_files) == (parent.pull.branch, ["src/b"])
    assert f"#{parent.pull.number}, on which it is stacked" in child.pull.body

    parent.comment("/foureyes modify DO: echo two >>src/a")

    assert work(child) == {"a": "one\ntwo", "b": "one"}
    assert [run.purpose for run in runs(stage, child)] == ["build", "unit", "verify", "unit"]


def test_with_a_contract_a_child_starts_at_once_and_its_gates_wait(repo, stage):
    r = repo(FILES, scripted())
    with r.unsettled():
        parent = node(r, HANG, contract="`a` holds one.")
        child = node(r, "echo b >src/b", on=parent, acceptance="grep one src/a")
        until(lambda: said(child, "Its tests wait for the work of #1."))
        assert "`a` holds one." in prompts(stage, child)[0]
        assert not runs(stage, child, role="runner")

        parent.comment("/foureyes modify DO: echo one >src/a")

    assert attempts(stage, child) == ["accepted"]
    assert work(child) == {"a": "one", "b": "b"}
    assert (child.pull.base, len(child.pull.commits)) == (parent.pull.branch, 1)


def test_each_change_of_contract_builds_the_child_again(repo, stage):
    r = repo(FILES, scripted())
    parent = node(r, "echo one >src/a", contract="Say yes.")
    child = node(r, "grep -x 'Say .*' /task/prompt.md >>src/b", on=parent)
    pull = child.pull

    order_again(stage, parent, body(STOP, contract="Say no."))

    assert "Its tests wait for the work of #1." in status(child)

    parent.comment("/foureyes modify DO: echo two >src/a")

    assert work(child) == {"a": "two", "b": "Say no."}

    order_again(stage, parent, body("echo two >src/a", contract="Say yes."))

    assert work(child) == {"a": "two", "b": "Say yes."}
    assert child.pull == pull
    assert ["Say yes." in text for text in contexts(stage, child)] == [True, False, True]


def test_a_missing_parent_or_a_cycle_gets_one_clear_comment(repo, stage):
    r = repo(FILES, scripted())

    first = node(r, STOP, on=2)
    assert len(said(first, "It is stacked on #2, which does not exist.")) == 2  # status and notice
    second = node(r, STOP, on=first)
    itself = node(r, STOP, on=3)

    assert "goes round in a cycle: #1 → #2 → #1." in status(first)
    assert "goes round in a cycle: #2 → #1 → #2." in status(second)
    assert "goes round in a cycle: #3 → #3." in status(itself)
    assert len(second.app_comments) == 2
    assert all(BLOCKED in one.labels and not runs(stage, one) for one in (first, second, itself))

    order_again(stage, first, body("echo one >src/a"))

    assert attempts(stage, second) == ["blocked"]


def test_budgets_only_narrow_and_an_escalation_reaches_the_parent(repo, stage):
    r = repo(FILES, scripted(attempts=3))
    parent = r.open_issue("Parent", body("echo one >src/a", budget="attempts: 1\nminutes: 99"))
    child = r.open_issue("Child", body(on=parent, budget="attempts: 2\ntokens: 2000"))
    part = child.add_sub_issue("Part", body("true", budget="tokens: 3000\nmemory: 1GB"))
    child.label(BUILD)
    assert "which nobody is building" in status(child)

    parent.label(BUILD)

    (run,) = runs(stage, child)
    limits = [run.request["limits"][name] for name in ("attempts", "minutes", "tokens", "memory")]
    assert limits == [1, 30, 2000, 2**30]
    assert set(child.labels) == {BUILD, ESCALATED} and parent.labels == [BUILD]
    for where in (part, child, parent):
        (notice,) = said(where, "is escalated, and needs a person.**")
        assert "The budget of 1 attempt is spent." in notice
