"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BasePolicyOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The organisation's base policy.")
]
