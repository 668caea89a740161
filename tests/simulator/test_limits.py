from contextlib import closing

import pytest

from forge.app import GitHubApp
from forge.errors import RateLimited


@pytest.fixture
def api(github):
    r = github.people.create_repo()
    with closing(GitHubApp(github.app.id, github.private_key, github.url, github.url, 0)) as app:
        yield app.repo(github.installation().id, r.full_name)


def test_the_81st_write_of_a_minute_is_refused(github, api):
    github.world.has_secondary_limits = True
    for number in range(80):
        api.create_label(f"label-{number}", "ededed")

    with pytest.raises(RateLimited) as refusal:
        api.create_label("one more", "ededed")

    assert 0 < refusal.value.retry_after <= 60


def test_graphql_has_an_hourly_limit_of_its_own(github, api):
    github.world.requests_per_hour = 2
    api.info()
    api.unresolved_threads(1), api.unresolved_threads(1)

    with pytest.raises(RateLimited):
        api.unresolved_threads(1)
