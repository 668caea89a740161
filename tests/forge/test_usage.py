import time

from forge.usage import Usage


def spending(writes_per_hour=500):
    clock = [0.0]
    return Usage(writes_per_hour, lambda: clock[0]), clock


def test_what_can_wait_gets_three_fifths_of_an_hours_writes():
    usage, clock = spending()
    written = []
    while clock[0] < 7200:
        if wait := usage.seconds_until_spare():
            clock[0] += wait
        else:
            usage.note(is_write=True)
            written.append(clock[0])

    assert sum(at < 3600 for at in written) == 300
    assert sum(at < 60 for at in written) == 40
    assert len(written) == 600


def test_reads_go_on_when_only_the_writes_are_spent():
    usage, _ = spending()
    for _ in range(40):
        usage.note(is_write=True)

    assert (usage.seconds_until_spare(), usage.seconds_until_spare(writes=False)) == (60, 0)


def test_the_last_two_fifths_of_each_hourly_limit_are_kept():
    usage, _ = spending()
    limit = {"X-RateLimit-Limit": "5000", "X-RateLimit-Reset": str(time.time() + 100)}
    usage.note_allowance(
        limit | {"X-RateLimit-Remaining": "1999", "X-RateLimit-Resource": "graphql"}
    )
    usage.note_allowance(limit | {"X-RateLimit-Remaining": "4000", "X-RateLimit-Resource": "core"})

    assert round(usage.seconds_until_spare()) == 100


def test_without_limits_nothing_waits():
    usage, _ = spending(0)
    for _ in range(1000):
        usage.note(is_write=True)

    assert usage.seconds_until_spare() == 0
