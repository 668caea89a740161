"""One repository on GitHub, as an installation of the App sees it."""

from forge.repo.commits import Commits
from forge.repo.overview import Overviews
from forge.repo.people import People
from forge.repo.rules import Rules


class GitHubRepo(People, Overviews, Rules, Commits):
    """Holds no state: every call asks GitHub, where an unchanged answer costs no allowance."""
