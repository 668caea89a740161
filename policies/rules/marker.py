"""Keeping CI, which has secrets and a network, away from code that nobody has released."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from policies.rules.checks import Reported
from policies.workflows.files import ACTIONS_SLUG

MARKER = "[skip ci]"
# What configures a CI or a preview host other than GitHub Actions. A slash ends a directory.
OTHER_CI_FILES = (
    *(".buildkite/", ".circleci/", ".semaphore/", ".teamcity/", ".woodpecker/"),
    *(".appveyor.yml", ".cirrus.yml", ".drone.yml", ".travis.yml", ".woodpecker.yml"),
    *(".woodpecker.yaml", "appveyor.yml", "azure-pipelines.yml", "bitrise.yml", "buildspec.yml"),
    *("cloudbuild.yaml", "Jenkinsfile"),
)
PREVIEW_FILES = ("netlify.toml", "vercel.json")

_MARKERS = re.compile(r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]", re.I)
_TRAILER = re.compile(r"^skip-checks: ?true[ \t]*$", re.I | re.M)
# Only Actions is documented to obey the marker anywhere in a message, and for pull requests too.
# Buildkite and Bitrise look at a pull request's title, and CircleCI at 250 characters.
_OBEY = {ACTIONS_SLUG}
_RUN_NO_CODE = {"codecov", "coveralls", "dco", "dependabot", "mergify", "renovate", "wip"}
SCANNING_APPS = ("github-advanced-security", "github-code-scanning")
_RUN_NO_CODE.update(SCANNING_APPS)


@dataclass(frozen=True, order=True)
class Cause:
    """Why the App chose `before-push` by itself."""

    kind: Literal["workflow", "file", "deployments", "checks", "unreadable"]
    # A path, an environment, an App, or a status that a person's token posted.
    name: str


def says_skip_ci(message: str) -> bool:
    return _MARKERS.search(message) is not None


def may_skip_ci(message: str) -> bool:
    """GitHub also obeys a trailer, but only in one layout, so nothing relies on that."""
    return says_skip_ci(message) or _TRAILER.search(message) is not None


def with_marker(message: str, skip_ci: bool) -> str:
    """In the body, so that titles stay readable."""
    # Taking one out can close up another around it.
    while may_skip_ci(message):
        message = _TRAILER.sub("", _MARKERS.sub("", message))
    return f"{message.strip()}\n\n{MARKER}" if skip_ci else message.strip()


def unbound_ci(reports: Iterable[Reported]) -> set[Cause]:
    """The producers of checks that may run a commit's code whatever its message says."""
    return {
        Cause("checks", report.app_slug or report.name)
        for report in reports
        if (report.app_slug or "").lower() not in _OBEY | _RUN_NO_CODE
    }
