import pytest

from policies.config.budget import Budget, narrow
from policies.config.operator import Grant, Operator
from policies.runs.capacity import Tokens, fitted, must_wait, not_granted
from policies.runs.requests import RunRequest

OPERATOR = Operator(daily_tokens=100, capacity_cpus=4, capacity_memory=4 * 2**30)
GRANT = Grant({"staging": "a", "replica": "b"}, {"RW": "x", "RO": "y"}, "replica", ("RO",))


def limits(cpus=1, memory="1GB", tokens=40):
    return narrow(policy=Budget(cpus=cpus, memory=memory, tokens=tokens))


@pytest.mark.parametrize(
    ("ahead", "tokens", "why"),
    [
        ([limits(3, "3GB")], Tokens(30, 30), None),
        ([limits(2), limits(1.5)], None, "capacity"),
        ([limits(memory="3.5GB")], None, "capacity"),
        ([], Tokens(61, 0), "tokens"),
        ([], Tokens(0, 61), "tokens"),
    ],
)
def test_a_run_waits_while_the_budgets_would_not_fit(ahead, tokens, why):
    assert must_wait(OPERATOR, limits(), ahead, tokens) == why


def test_a_budget_above_all_that_there_is_runs_alone():
    huge = fitted(limits(64, "1TB", 10**9), OPERATOR)

    assert must_wait(OPERATOR, huge, [], Tokens(0, 0)) is None
    assert must_wait(OPERATOR, huge, [limits()], None) == "capacity"


@pytest.mark.parametrize(
    ("role", "network", "secrets", "allowed"),
    [
        ("runner", "staging", ["RW"], True),
        ("tracer", "staging", ["RW"], True),
        ("runner", "host", [], False),
        ("runner", None, ["OTHER"], False),
        ("planner", "replica", ["RO"], True),
        ("planner", "staging", [], False),
        ("planner", "replica", ["RW"], False),
        ("builder", "staging", [], False),
        ("verifier", None, ["RO"], False),
    ],
)
def test_only_what_the_operator_granted(role, network, secrets, allowed):
    request = RunRequest(
        role=role, commit="a", trunk="a", limits=limits(), network=network, secrets=secrets
    )

    assert (not_granted(request, GRANT) is None) == allowed
