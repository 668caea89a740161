"""Why a container's work ended early. Each has its own remedy."""


class EngineDown(Exception):
    """Docker did not answer, or failed. It is nobody's fault, and may pass."""


class Unfit(Exception):
    """It cannot run until a person mends something. The message says what."""


class OverLimit(Exception):
    """`limit` is the name of the budget that was passed."""

    def __init__(self, limit: str) -> None:
        super().__init__(limit)
        self.limit = limit


class Broken(Exception):
    """What ran in the container brought the container down."""


class NoOverlays(Exception):
    """The engine could not mount a tree as an overlay."""
