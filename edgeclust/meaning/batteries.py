"""A sensor's own cell and a battery bank have the same names; the fields beside them decide.

Every name here is given as `words`.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from edgeclust.meaning.dialects import CELL_POWERED
from edgeclust.meaning.kinds import BANK, CELL, Meaning

_BATTERY = r"(batt?|battery)"
_WARNING = re.compile(rf"\b({_BATTERY} (ok|(is )?low|state|status)|low {_BATTERY})$")
_CHARGE = re.compile(
    rf"\b({_BATTERY}( ?(level|percent|percentage|pct|voltage|volts?|m ?v|v( (min|max|avg))?))?"
    r"|v ?batt?)$"
)
_FULL_VOLTAGE = re.compile(r"\bbattery (voltage|volts?|v)$")
_ONLY_A_BANKS = re.compile(rf"\b({_BATTERY} (current|power)|soc|state of charge)( [aw])?$")
_ELECTRIC = re.compile(r"\b(current|power|amps|watts)( [aw])?$")
_NAMES_A_BANK = re.compile(
    r"\b(?:bank|bms|ups|inverter|charger|mppt|pv|solar|(?:house|starter|leisure) batt\w*)\b"
)
_VEHICLE = re.compile(r"\b(?:van|camper|caravan|rv|boat|car|truck)\b")


class Neighbours(NamedTuple):
    """What the fields of one report include."""

    bank: bool
    battery: bool
    electricity: bool
    other_things: bool

    @classmethod
    def of(cls, names: Collection[str]) -> "Neighbours":
        return cls(
            any(_ONLY_A_BANKS.search(name) or _NAMES_A_BANK.search(name) for name in names),
            any(_CHARGE.search(name) or _WARNING.search(name) for name in names),
            any(map(_ELECTRIC.search, names)),
            not all("battery " in name for name in names),
        )


def battery_hints(source: str) -> str:
    """The words of a source's name that `battery` uses. Most names have none."""
    return " ".join(_NAMES_A_BANK.findall(source) + _VEHICLE.findall(source))


def battery(name: str, source: str, dialect: str, beside: Neighbours) -> Meaning | None:
    """None if the field is not about a battery."""
    is_radio = dialect in CELL_POWERED
    is_bank = beside.bank or bool(_NAMES_A_BANK.search(name if is_radio else f"{source}/{name}"))
    if _WARNING.search(name):
        return CELL
    if name in ("voltage", "volt"):
        return CELL if beside.battery and not (beside.electricity or is_bank) else None
    if not _CHARGE.search(name):
        return BANK if _ONLY_A_BANKS.search(name) else None
    if _FULL_VOLTAGE.search(name) and not is_radio:
        # A voltage that merely comes along with other readings is that of the sensor taking them.
        is_bank |= beside.electricity or not beside.other_things or bool(_VEHICLE.search(source))
    return BANK if is_bank else CELL
