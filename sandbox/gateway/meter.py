"""One run's account at the gateway: tokens, money, requests, and the reason to stop it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sandbox.gateway.prices import Pricing
from sandbox.gateway.wire.usage import Reservation, Usage, reserve

MAX_REQUESTS_PER_MINUTE = 600
# A refused request costs no tokens but takes room in the journal, so these need their own limit.
MAX_REFUSALS = 100


@dataclass(frozen=True)
class GatewayStop:
    """`provider` and `record` are not the agent's doing, and cost no attempt."""

    kind: Literal["tokens", "money", "requests", "provider", "record"]
    detail: str


@dataclass(frozen=True)
class MoneyBudget:
    amount: float
    pricing: Pricing


class Meter:
    def __init__(
        self,
        budget: int,
        on_stop: Callable[[GatewayStop], None] | None,
        money: MoneyBudget | None = None,
    ) -> None:
        self._money, self._money_spent = money, 0.0
        self.usage = Usage()
        self.stop: GatewayStop | None = None
        self._budget = budget
        self._on_stop = on_stop
        self._held = 0
        self._refusals = 0
        self._arrivals: deque[float] = deque(maxlen=MAX_REQUESTS_PER_MINUTE)
        self._settled = asyncio.Event()

    def halt(self, stop: GatewayStop) -> None:
        if self.stop is None:
            self.stop = stop
            if self._on_stop:
                self._on_stop(stop)

    def too_fast(self) -> bool:
        now = time.monotonic()
        if len(self._arrivals) == MAX_REQUESTS_PER_MINUTE and now - self._arrivals[0] < 60:
            return True
        self._arrivals.append(now)
        return False

    def count_refusal(self, reason: str) -> None:
        self._refusals += 1
        if self._refusals >= MAX_REFUSALS:
            detail = f"{MAX_REFUSALS} model requests were refused. The last: {reason}"
            self.halt(GatewayStop("requests", detail))

    async def reserve(self, request_bytes: int, asked: int | None) -> Reservation | None:
        """Waits for requests in flight if they are in the way. None means that the run is over."""
        while self.stop is None:
            if self._money and self._money_spent >= self._money.amount:
                detail = (
                    f"The budget's `money`, {self._money.amount:g}, is spent:"
                    f" its requests have cost {self._money_spent:.2f}."
                )
                self.halt(GatewayStop("money", detail))
                break
            left = self._budget - self.usage.total
            if reservation := reserve(left, self._held, request_bytes, asked):
                self._held += reservation.tokens
                return reservation
            if self._held:
                self._settled.clear()
                await self._settled.wait()
            else:
                self._spent()
        return None

    def settle(self, reservation: Reservation, usage: Usage) -> None:
        self._held -= reservation.tokens
        self.usage += usage
        self._money_spent += self._money.pricing(usage) if self._money else 0
        self._settled.set()
        if self.usage.total > self._budget:
            self._spent()

    def _spent(self) -> None:
        detail = (
            f"The budget of {self._budget:,} tokens is spent: "
            f"{self.usage.total:,} are used, and no further request fits."
        )
        self.halt(GatewayStop("tokens", detail))
