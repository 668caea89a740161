"""Why a container's work ended early. Each has its own remedy."""


class EngineDown(Exception):
    """Docker did not answer, or failed. It is nobody's fault, and may pass."""


class Unfit(Exception):
    """It cannot run until a person mends something. The message says what."""


class DoesNotBuild(Unfit):
    def __init__(self, dockerfile: str, log: str) -> None:
        super().__init__(f"{dockerfile} does not build. Mend it on the trunk.\n{log}")
        self.log = log


class OverLimit(Exception):
    """`limit` is the name of the budget that was passed."""

    def __init__(self, limit: str) -> None:
        super().__init__(limit)
        self.limit = limit


class Broken(Exception):
    """What ran in the container brought the container down."""


class NoOverlays(Exception):
    """The engine could not mount a tree as an overlay."""
