"""One repository on GitHub, as an installation of the App sees it."""

from forge.repo.checks import Checks
from forge.repo.commits import Commits
from forge.repo.people import People
from forge.repo.pulls import Pulls
from forge.repo.rules import Rules


class GitHubRepo(People, Pulls, Checks, Rules, Commits):
    """Holds no state: every call asks GitHub, where an unchanged answer costs no allowance."""
