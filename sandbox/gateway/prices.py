"""What one call to a model costs: by the operator's price, or else by its provider's list."""

from collections.abc import Callable
from functools import partial

from policies.config.operator import Operator
from sandbox.gateway.wire.usage import Usage, cost

Pricing = Callable[[Usage], float]
# The lists are in US dollars.
LISTED_IN = ("$", "US$", "USD")


def pricing(operator: Operator, model: str) -> Pricing | None:
    if price := operator.prices.get(model):
        return partial(cost, price=price)
    if operator.currency.strip() not in LISTED_IN:
        return None
    try:
        _listed(model, Usage())
    except LookupError:
        return None
    return partial(_listed, model)


def _listed(model: str, usage: Usage) -> float:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    return float(genai_prices.calc_price(counts, model).total_price)
