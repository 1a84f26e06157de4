"""Regular expressions for many texts at once, which every database and Python read alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


def one_of(choices: Iterable[Sequence[str]]) -> str:
    """Match any of the choices, each of which is a sequence of small expressions.

    Choices that begin alike share their beginning, so a thousand are tried as quickly as a few.
    """
    rests: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
    may_end = False
    for choice in choices:
        if choice:
            rests[choice[0]].append(choice[1:])
        else:
            may_end = True
    branches = [first + one_of(rest) for first, rest in sorted(rests.items())]
    if not branches or (len(branches) == 1 and not may_end):
        return "".join(branches)
    return f"(?:{'|'.join(branches)}){'?' * may_end}"
