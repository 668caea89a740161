"""The policy file: its types, and the strict reader that makes them."""

from policies.config.load import MAX_POLICY_BYTES, POLICY_PATH, load_policy
from policies.config.mistakes import Mistake, PolicyError
from policies.config.model import (
    Agent,
    Approvals,
    Canary,
    Contract,
    Line,
    Policy,
    ProtectedRule,
    RequiredCheck,
    StagedTest,
    Tests,
    UnitTest,
)

__all__ = [
    "MAX_POLICY_BYTES",
    "POLICY_PATH",
    "Agent",
    "Approvals",
    "Canary",
    "Contract",
    "Line",
    "Mistake",
    "Policy",
    "PolicyError",
    "ProtectedRule",
    "RequiredCheck",
    "StagedTest",
    "Tests",
    "UnitTest",
    "load_policy",
]
