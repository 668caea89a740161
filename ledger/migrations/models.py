"""Every table, for comparing with the migrations."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

import ledger
from ledger.base import Base


def all_tables() -> MetaData:
    for module in iter_modules(ledger.__path__, "ledger."):
        import_module(module.name)
    return Base.metadata
