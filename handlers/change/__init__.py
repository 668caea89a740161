"""The job `change:REPO:N`: a node from its label on, or a person's pull request."""
