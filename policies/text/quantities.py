"""Counts, times, sizes and money as people type them. A reader raises ValueError with a remedy."""

import re
from collections.abc import Mapping
from decimal import Decimal

MAX_CHARACTERS = 40

_QUANTITY = re.compile(r"\+?([0-9.][0-9.,_' ]*?(?:e\+?[0-9]{1,2})?) ?([a-z]*)\.?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:([,_' ])[0-9]{3})(?:\1[0-9]{3})*(?:\.[0-9]+)?")
_DOT_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+")
_PLAIN = re.compile(r"(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:e\+?[0-9]+)?")


def _units(*groups: tuple[str, Decimal | int]) -> dict[str, Decimal]:
    return {"": Decimal(1)} | {n: Decimal(worth) for names, worth in groups for n in names.split()}


_COUNTS = _units(("k thousand", 10**3), ("m million", 10**6), ("billion", 10**9))
_CORES = _units(("cpu cpus core cores", 1))
_SECONDS = _units(
    ("s sec secs second seconds", 1), ("m min mins minute minutes", 60), ("h hr hour hours", 3600)
) | {"": Decimal(60)}
# Powers of 1024 under either spelling, as Docker reads them.
_BYTES = _units(
    ("b bytes", 1),
    ("k kb ki kib", 2**10),
    ("m mb mi mib", 2**20),
    ("g gb gi gib", 2**30),
    ("t tb ti tib", 2**40),
)


def read_count(value: object) -> int:
    amount = _read(value, _COUNTS, "a whole number, such as 3, 500k or 5,000,000")
    if amount != amount.to_integral_value():
        raise ValueError("must be a whole number")
    return int(amount)


def read_cores(value: object) -> float:
    return float(_read(value, _CORES, "a number of CPUs, such as 2 or 0.5"))


def read_minutes(value: object) -> float:
    return float(_read(value, _SECONDS, "a number of minutes, such as 30, 90s or 2h") / 60)


def read_money(value: object) -> float:
    """In the operator's currency, so its sign says nothing."""
    amount = value.strip("$€£¥ ") if isinstance(value, str) else value
    return float(_read(amount, _units(), "an amount of money, such as 5 or 0.50"))


def read_bytes(value: object) -> int:
    return int(_read(value, _BYTES, "a size, such as 512MB or 4GB"))


def show_bytes(size: int) -> str:
    """The shortest exact spelling that `read_bytes` reads back."""
    for unit in ("TB", "GB", "MB", "KB"):
        count, rest = divmod(size, int(_BYTES[unit.lower()]))
        if count and not rest:
            return f"{count}{unit}"
    return f"{size}B"


def _read(value: object, units: Mapping[str, Decimal], expected: str) -> Decimal:
    if isinstance(value, int | float) and not isinstance(value, bool):
        amount = Decimal(str(value)) * units[""]
    else:
        text = " ".join(str(value).lower().split())
        match = _QUANTITY.fullmatch(text) if len(text) <= MAX_CHARACTERS else None
        if not match or match[2] not in units:
            raise ValueError(f"must be {expected}")
        amount = _number(match[1].strip(), expected) * units[match[2]]
    if not amount.is_finite() or amount <= 0:
        raise ValueError("must be more than zero")
    return amount


def _number(digits: str, expected: str) -> Decimal:
    if _DOT_GROUPED.fullmatch(digits):
        whole = digits.replace(".", "")
        if digits.count(".") == 1:
            raise ValueError(f"could mean {whole} or {float(digits):g}; write it another way")
        return Decimal(whole)
    if grouped := _GROUPED.fullmatch(digits):
        return Decimal(digits.replace(grouped[1], ""))
    if _PLAIN.fullmatch(digits):
        return Decimal(digits.replace(",", "."))
    raise ValueError(f"must be {expected}")
