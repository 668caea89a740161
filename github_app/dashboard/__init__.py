"""Read-only pages that show the work, for people with write access to a repository."""

from github_app.dashboard.site import routes

__all__ = ["routes"]
