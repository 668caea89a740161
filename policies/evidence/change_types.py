"""The three kinds of change that auditors tell apart."""

from typing import Literal

from policies.evidence.faults import recorded_faults
from policies.evidence.statement import Predicate


def change_type(landing: Predicate) -> Literal["standard", "normal", "emergency"]:
    if landing.change.urgent or (landing.outcome == "observed" and recorded_faults(landing)):
        return "emergency"
    return "standard" if landing.change.standard_change else "normal"
