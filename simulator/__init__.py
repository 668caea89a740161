"""A GitHub for tests and trials: its REST API, git over HTTP, and signed webhooks."""

from simulator.behaviour.actions import Job
from simulator.github import GitHub
from simulator.state.git import OWN_KEY
from simulator.switches import RepoSwitches

__all__ = ["OWN_KEY", "GitHub", "Job", "RepoSwitches"]
