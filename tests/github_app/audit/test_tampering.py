"""Whatever is done to the audit branch without the key is found, or closes no exception."""

import base64
import json
import random

import pytest

from policies.evidence.records import record_path
from policies.evidence.signing import open_record
from tests.support.trails import Books, day

CLOSED = ("explain admin", "explain maintainer", "accept reviewer")
ROUNDS = 150


def write_a_year(books, steps=CLOSED):
    for number in (10, 30):
        books.land(day(number), repository_id=books.id)
        merged = books.land(day(number + 1), outcome="observed", repository_id=books.id)
        books.exception(merged, day(number + 1), *steps, pull=books.pulls)
        books.exception(books.push(day(number + 2)), day(number + 2), *steps)
    books.publish()


def alter(dice, files, _fork):
    path = dice.choice([path for path in files if path.endswith(".json")])
    envelope = json.loads(files[path])
    payload = bytearray(base64.b64decode(envelope["payload"]))
    payload[dice.randrange(len(payload))] ^= 1 << dice.randrange(8)
    files[path] = json.dumps({**envelope, "payload": base64.b64encode(payload).decode()}).encode()


def remove(dice, files, _fork):
    for path in dice.sample(list(files), dice.randint(1, 4)):
        del files[path]


def swap(dice, files, _fork):
    one, other = dice.sample(list(files), 2)
    files[one], files[other] = files[other], files[one]


def reorder(dice, files, _fork):
    path = dice.choice([path for path in files if path.startswith("exceptions/")])
    files[path.replace("/2026", dice.choice(["/2025", "/2027"]))] = files.pop(path)


def replay(dice, files, _fork):
    one, other = dice.sample(list(files), 2)
    if (copy := f"{other.rpartition('/')[0]}/{one.rpartition('/')[2]}") == one:
        copy = other
    files[copy] = files[one]


def replay_from_a_fork(dice, files, fork):
    path = dice.choice([path for path in fork if path.endswith(".json")])
    files[path] = fork[path]


def test_every_change_to_whole_evidence_is_found(books, tmp_path):
    fork = Books(tmp_path / "fork", repository_id=2)
    write_a_year(fork)
    write_a_year(books)
    assert books.findings() == []
    dice = random.Random(17)

    for turn in range(ROUNDS):
        files = dict(books.evidence)
        tamper = (alter, remove, swap, reorder, replay, replay_from_a_fork)[turn % 6]
        tamper(dice, files, fork.evidence)
        # With its history gone too, as a force-push would leave it.
        books.publish(files, anew=True)

        assert books.findings(), (turn, tamper.__name__)


def test_a_forks_acceptances_close_nothing(books, tmp_path):
    fork = Books(tmp_path / "fork", repository_id=2)
    write_a_year(fork)
    write_a_year(books, steps=())
    theirs = {path: data for path, data in fork.evidence.items() if path.startswith("exceptions/")}
    assert fork.tips["main"] == books.tips["main"]

    books.publish(books.evidence | theirs)

    assert len([one for one in books.findings() if one["commit"]]) >= 4


@pytest.mark.parametrize(
    "steps",
    [
        ["accept reviewer"],
        ["explain reviewer", "accept Reviewer"],
        ["explain reviewer", "explain admin", "accept reviewer"],
        ["explain reviewer", "accept admin"],
    ],
    ids=" ".join,
)
def test_a_signed_acceptance_that_breaks_the_rules_closes_nothing(books, steps):
    pushed = books.push(day(1))
    books.exception(pushed, day(1), *steps)
    books.publish()

    assert [one["commit"] for one in books.findings()] == [pushed]


def test_accepting_a_commit_does_not_make_up_for_its_altered_statement(books):
    commit = books.land(day(1))
    books.exception(commit, day(1), *CLOSED)
    path = "pulls/1/statement.json"
    books.publish(books.evidence | {path: books.evidence[path].replace(b'g": "', b'g": "AAAA')})

    assert [one["commit"] for one in books.findings()] == [None, commit]


def test_the_loss_of_a_version_of_the_rules_is_found(books):
    books.rules(day(2), [], books.rules(day(1), ["Team: everyone"]))
    books.publish()
    (first, data), (last, newer) = books.evidence.items()
    assert record_path(*open_record(data, None)) == first

    books.publish({first: data})
    assert [(one["title"], one["faults"][0][:22]) for one in books.findings()] == [
        (last, "This file was removed.")
    ]
    books.publish({last: newer}, anew=True)
    assert books.findings()[0]["faults"] == ["The record before this one is missing."]
    assert books.findings("--since", books.push(day(3))) == []


def test_a_push_that_a_restored_store_raises_again_stays_accepted(books):
    pushed = books.push(day(1))
    books.exception(pushed, day(1), *CLOSED)
    books.exception(pushed, day(2), happened=day(1))
    books.publish()
    assert books.findings() == []

    books.exception(pushed, day(3))
    books.publish()
    assert [one["title"] for one in books.findings()] == ["Changed on 2026-01-03"]
