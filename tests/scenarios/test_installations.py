"""Which repositories are served, and what happens when they are renamed, moved or taken away."""

import pytest

from handlers.branch_rules import KEPT_SECONDS
from policies.messages.labels import LABELS
from tests.support.builds import BUILD, agents, containers, runs, task
from tests.support.stores import until

POLICY = {"version": 1, "required_checks": []}
MERGE = "foureyes:merge"


def lands(r, path="a"):
    with r.unsettled():
        pull = r.open_pull({path: "1"}).label(MERGE)
        pull.approve()
    return pull.merged


def labels(r):
    return {label["name"]: label["color"] for label in r.items("/labels")}


def test_labels_are_created_on_installation_and_existing_ones_left(repo, stage):
    stage.github.uninstall()
    r, refusing = repo(), repo(policy=POLICY)
    r.api("POST", "/labels", {"name": MERGE, "color": "123456"})
    refusing.sim.fail("POST", "/labels$", 403, times=None)
    pull = refusing.open_pull({"a": "1"})
    with r.unsettled():
        stage.github.install()
    assert labels(r) == {name: color for name, (color, _) in LABELS.items()} | {MERGE: "123456"}
    assert pull.checks, "A repository that refuses labels is served all the same."


def test_only_the_owner_and_listed_accounts_are_served_wherever_a_repository_moves(repo, new_stage):
    stage = new_stage({"FOUREYES_ACCOUNTS": "Acme-Labs"})
    with stage.people.unsettled():
        for account in ("acme-labs", "strangers"):
            stage.github.add_organisation(account)
            stage.github.install(account)
    foreign = repo(policy=POLICY, stage=stage, owner="strangers")
    assert not lands(foreign)
    stage.wake("app")
    assert foreign.sim.requests == []

    r = repo(policy=POLICY, stage=stage)
    approved = r.open_pull({"a": "1"})
    approved.approve()
    r.api("POST", "/transfer", {"new_owner": "acme-labs"})
    approved.label(MERGE)
    assert approved.merged

    r.api("POST", "/transfer", {"new_owner": "strangers"})
    before = len(r.sim.requests)
    assert not lands(r, "b")
    assert r.sim.requests[before:] == []


@pytest.mark.parametrize("way", ["suspend", "remove"])
def test_work_stops_while_the_app_is_shut_out_and_then_goes_on(repo, stage, way):
    def let_in(allowed):
        with r.unsettled():
            if way == "suspend":
                stage.github.suspend(not allowed)
            else:
                stage.github.set_access(r.id, allowed)

    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    pull.approve()
    let_in(False)
    before = len(r.sim.requests)
    pull.label(MERGE)
    stage.wake("app")
    assert r.sim.requests[before:] == []
    let_in(True)
    assert pull.merged


@pytest.mark.store
def test_uninstalling_stops_a_builder_and_installing_again_starts_it_at_no_cost(repo, stage):
    r = repo({"src/a": ""}, agents("sleep 600"))
    issue = task(r)
    with r.unsettled(settle=False):
        issue.label(BUILD)
        until(lambda: containers(stage))
        stage.github.uninstall()
    r.settle()
    assert containers(stage) == []
    assert [run.state for run in runs(stage, issue)] == ["cancelled"]

    with r.unsettled():
        stage.github.install()
        until(lambda: containers(stage))
        issue.comment("/foureyes abort")
    assert [run.attempt for run in runs(stage, issue)] == [1, 1]


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_an_approval_outlasts_a_new_name_for_the_repository_and_its_trunk(repo, stage, webhooks):
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    pull.approve()
    r.sim.webhooks(webhooks)
    with r.unsettled():
        r.configure(name=f"renamed-{r.id}")
        r.api("POST", "/branches/main/rename", {"new_name": "trunk"})
    pull.label(MERGE)
    if webhooks == "lose":
        stage.wake("installations")
    assert pull.merged
    assert r.files("trunk")["a"] == "1"
    assert "main" not in r.branches


def test_an_archived_repository_is_left_alone_until_it_returns(repo, stage):
    r = repo(policy=POLICY)
    r.configure(archived=True)
    before = len(r.sim.requests)
    stage.wake("app")
    assert r.sim.requests[before:] == []
    r.configure(archived=False)
    assert lands(r)


def test_nothing_is_pushed_to_another_repository_that_took_the_name_unheard(repo, stage):
    r = repo({"src/a": "old"}, agents("echo new >src/a"))
    name, others = r.full_name.partition("/")[2], []

    def give_the_name_away():
        with r.unsettled(settle=False):
            stage.github.switches.webhooks("lose")
            r.configure(name=f"moved-{r.id}")
            others.append(stage.people.create_empty_repo(name, auto_init=True))
            stage.github.switches.webhooks("deliver")

    # The rules are the last thing read before a node's first push, unless they are still kept.
    stage.advance(KEPT_SECONDS)
    r.sim.after("GET", "/branches/main$", give_the_name_away)
    issue = task(r).label(BUILD)
    until(lambda: issue.pull)
    assert [other.branches for other in others] == [["main"]]
