"""Signed evidence of each landing, on the repository's audit branch."""

from handlers.audit.keys import seal_journal
from handlers.audit.publish import push_evidence, sign_landings

__all__ = ["push_evidence", "seal_journal", "sign_landings"]
