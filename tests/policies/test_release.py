import pytest

from policies.rules.checks import Reported
from policies.rules.marker import Cause, says_skip_ci, unbound_ci, with_marker


@pytest.mark.parametrize("message", ["Fix", "Fix [CI SKIP]", "Fix [skip [no ci]ci]"])
def test_the_marker_is_put_on_and_taken_off_whatever_the_message_held(message):
    assert with_marker(message, True) == "Fix\n\n[skip ci]"
    assert not says_skip_ci(with_marker(message, False))


def test_only_actions_and_apps_that_run_no_code_are_taken_to_be_safe():
    reports = [
        Reported(1, "test", "success", "github-actions"),
        Reported(2, "codecov/patch", "success", "codecov", is_status=True),
        Reported(3, "build", None, "circleci-checks"),
        Reported(4, "jenkins/pr", "success", is_status=True),
    ]

    assert unbound_ci(reports) == {
        Cause("checks", "circleci-checks"),
        Cause("checks", "jenkins/pr"),
    }
