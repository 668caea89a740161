import pytest

from policies.config.operator import Operator, Price
from sandbox.gateway.prices import pricing
from sandbox.gateway.wire.usage import (
    Reservation,
    Usage,
    cost,
    estimate,
    likely_output,
    reported,
    reserve,
)

ANTHROPIC = {
    "input_tokens": 10,
    "output_tokens": 5,
    "cache_read_input_tokens": 700,
    "cache_creation_input_tokens": 90,
}
CACHED = {"cached_tokens": 700, "cache_write_tokens": 90}


@pytest.mark.parametrize(
    ("api", "counts"),
    [
        ("messages", ANTHROPIC),
        ("chat", {"prompt_tokens": 800, "completion_tokens": 5, "prompt_tokens_details": CACHED}),
        ("responses", {"input_tokens": 800, "output_tokens": 5, "input_tokens_details": CACHED}),
    ],
)
def test_cache_tokens_are_counted_once(api, counts):
    assert reported(api, {"usage": counts}) == Usage(10, 5, cache_read=700, cache_write=90)


@pytest.mark.parametrize("counts", [None, [], {}, {"prompt_tokens": -9}, {"prompt_tokens": "9"}])
def test_nonsense_is_no_count(counts):
    assert reported("chat", {"usage": counts}) is None


def test_an_estimate_keeps_what_the_provider_did_count():
    assert estimate(Usage(10, 1, 700), 9000, 50) == Usage(10, 50, 700)
    assert estimate(None, 9000, 50) == Usage(3000, 50)


def test_a_silent_reply_that_is_cut_off_is_charged_for_its_time_up_to_its_limit():
    assert likely_output(0, unfinished_seconds=10, most=50_000) == 2000
    assert likely_output(0, unfinished_seconds=900, most=50_000) == 50_000


@pytest.mark.parametrize(
    ("left", "held", "asked", "expected"),
    [
        (1_000_000, 0, None, Reservation(131_000, 128_000)),
        (10_000, 6000, 1000, Reservation(4000, 1000)),
        (10_000, 6001, 1000, None),
        (2500, 0, 1000, Reservation(2500, 1000)),
        (1500, 0, 1000, Reservation(1500, 500, lowered=True)),
        (100_000, 0, None, Reservation(100_000, 16_384, lowered=True)),
        (1100, 0, 1000, None),
    ],
)
def test_room_for_a_request_of_3000_bytes(left, held, asked, expected):
    assert reserve(left, held, 3000, asked) == expected


def test_cost_uses_the_input_price_where_the_cache_has_none():
    usage = Usage(1_000_000, 100_000, cache_read=2_000_000, cache_write=400_000)

    assert cost(usage, Price(3, 15, cached_input=0.3, cache_write=3.75)) == pytest.approx(6.6)
    assert cost(usage, Price(3, 15)) == pytest.approx(11.7)
    assert cost(usage, Price(3, 15, cached_input=0)) == pytest.approx(5.7)


def test_a_listed_price_gives_way_to_the_operators_and_holds_only_in_dollars():
    model, usage = "claude-sonnet-4-6", Usage(40_000, 1_000, 50_000, 10_000)
    assert pricing(Operator(), model)(usage) == pytest.approx(0.1875)
    assert pricing(Operator(prices={model: Price(1, 1)}), model)(usage) == pytest.approx(0.101)
    assert pricing(Operator(currency="€"), model) is None
    assert pricing(Operator(), "unheard-of") is None
