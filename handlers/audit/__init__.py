"""Signed evidence of each landing, on the repository's audit branch."""

from handlers.audit.keys import seal_journal
from handlers.audit.publish import publish_evidence

__all__ = ["publish_evidence", "seal_journal"]
