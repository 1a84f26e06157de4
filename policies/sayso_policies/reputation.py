"""How an agent's proposals have fared. It informs policies, and rules on nothing itself."""

from collections.abc import Iterable

from sayso_core.review.rulings import Reputation

HALF_LIFE_DAYS = 30
REMEMBERED_DAYS = 6 * HALF_LIFE_DAYS
UNDO_WEIGHT = 2  # An undo cancels the approval that the run earned, and counts against it too.
_HALF_CONFIDENT_AT = 10


def reputation(days: Iterable[tuple[float, float, float]]) -> Reputation:
    """Compute a reputation from days, each given as its age and its good and bad outcomes."""
    good = bad = 0.0
    for age, good_then, bad_then in days:
        weight = 0.5 ** (age / HALF_LIFE_DAYS)
        good, bad = good + weight * good_then, bad + weight * bad_then
    seen = good + bad
    return Reputation(score=(good + 1) / (seen + 2), confidence=seen / (seen + _HALF_CONFIDENT_AT))
