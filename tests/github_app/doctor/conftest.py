from tests.support.containers import sandbox, yard

__all__ = ["sandbox", "yard"]
