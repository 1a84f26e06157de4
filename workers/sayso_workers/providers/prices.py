"""What tokens cost."""

from pydantic import NonNegativeFloat

from sayso_core.models.providers import Usage
from sayso_core.values import Input


class Prices(Input):
    """For a million tokens, in the currency of your budgets."""

    input: NonNegativeFloat = 0
    output: NonNegativeFloat = 0
    # This prices input that is read from the cache. The default is `input`.
    cached: NonNegativeFloat | None = None
    # This prices input that is written to the cache. The default is `input`.
    cache_write: NonNegativeFloat | None = None

    def usage(self, input: int, output: int, cached: int = 0, written: int = 0) -> Usage:
        """`input` counts all input tokens, the `cached` and `written` ones among them."""
        cost = (
            max(0, input - cached - written) * self.input
            + cached * (self.input if self.cached is None else self.cached)
            + written * (self.input if self.cache_write is None else self.cache_write)
            + output * self.output
        )
        return Usage(
            input_tokens=input, output_tokens=output, cached_tokens=cached, cost=cost / 1_000_000
        )
