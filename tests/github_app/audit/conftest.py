from tests.support.evidence import auditee

__all__ = ["auditee"]
