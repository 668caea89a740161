from dataclasses import asdict

import pytest
from pydantic import ValidationError

from policies.config.budget import DEFAULT_BUDGET, Budget, WholeBudget, narrow
from policies.text.quantities import read_bytes, show_bytes


@pytest.mark.parametrize(
    ("key", "spellings", "meant"),
    [
        ("tokens", [5_000_000, "5000000", "5,000,000", "5_000_000", "5 000 000"], 5_000_000),
        ("tokens", ["5M", "5 million", "5e6", "5.000.000", "5000k", "5\u202f000\u202f000"], 5e6),
        ("attempts", ["3", "3.0", " 3 ", "+3", "03"], 3),
        ("minutes", [1.5, "1.5", "1,5", "90s", "1.5 min", "1.5 Minutes", "0.025h"], 1.5),
        ("cpus", [0.5, ".5", "0.500", "0.5 cores"], 0.5),
        ("memory", ["4GB", "4 gb", "4g", "4GiB", "4Gi", "4096MB", "4,096 MB", 2**32], 2**32),
    ],
)
def test_numbers_as_people_type_them(key, spellings, meant):
    assert {getattr(Budget(**{key: typed}), key) for typed in spellings} == {meant}


@pytest.mark.parametrize(
    ("key", "typed", "message"),
    [
        ("attempts", "0", "more than zero"),
        ("attempts", "-1", "a whole number"),
        ("attempts", "2.5", "a whole number"),
        ("attempts", True, "a whole number"),
        ("minutes", float("inf"), "more than zero"),
        ("minutes", "nan", "a number of minutes"),
        ("tokens", "5.000", "could mean 5000 or 5"),
        ("tokens", "9" * 5000, "a whole number"),
        ("memory", "4", "give a unit"),
        ("memory", "4 gallons", "a size"),
    ],
)
def test_bad_numbers_name_the_remedy(key, typed, message):
    with pytest.raises(ValidationError, match=message):
        Budget(**{key: typed})


def test_defaults_hold_where_nobody_says_anything():
    unlimited = {"node_money": None, "node_minutes": None}
    assert asdict(narrow()) == DEFAULT_BUDGET.model_dump() | unlimited


def test_any_of_them_can_set_money_and_the_lowest_holds():
    operator = WholeBudget(node={"money": 30})
    policy = WholeBudget(money="$5", node={"money": 40, "minutes": "4h"})
    limits = narrow(operator, policy, Budget(money="0.50"))
    assert (limits.money, limits.node_money, limits.node_minutes) == (0.5, 30, 240)
    assert narrow(policy=policy).money == narrow(Budget(), Budget(), Budget(money=5)).money == 5


@pytest.mark.parametrize(
    ("operator", "policy", "issue", "minutes"),
    [
        (None, 60, None, 60),
        (45, 60, None, 45),
        (45, None, None, 30),
        (None, None, 600, 30),
        (None, 60, 600, 60),
        (45, 60, 10, 10),
    ],
)
def test_only_the_policy_raises_a_default(operator, policy, issue, minutes):
    assert narrow(*(Budget(minutes=m) for m in (operator, policy, issue))).minutes == minutes


@pytest.mark.parametrize("size", [1, 1023, 1024, 1536 * 2**20, 2**32])
def test_sizes_are_shown_exactly(size):
    assert read_bytes(show_bytes(size)) == size
