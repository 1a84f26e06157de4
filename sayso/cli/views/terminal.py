"""Printing. All text passes through `text`, so no value is ever read as markup or as an escape."""

from datetime import UTC, datetime
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from sayso.cli.program import command_line
from sayso_core import exact_json
from sayso_core.text.inert import visible

Piece = str | tuple[str, str]  # A piece is text, or text and its style.

_UNWRAPPED = 1_000_000
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))

out = Console()
err = Console(stderr=True)


def text(*pieces: Piece) -> Text:
    return Text.assemble(
        *(visible(p) if isinstance(p, str) else (visible(p[0]), p[1]) for p in pieces)
    )


def hint(label: str, *words: str) -> Text:
    """Return a command to type next."""
    return text((f"  {label:<9}", "dim"), (command_line(*words), "cyan"))


def literal(value: Any) -> str:
    """Text is quoted, so that null and "null", or a space at the end, can be told apart."""
    return exact_json.spaced(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def relative(moment: datetime) -> str:
    """Such as "in 9 min" or "3 h ago"."""
    ahead = (moment - datetime.now(UTC)).total_seconds()
    unit, size = next((each for each in _UNITS if abs(ahead) >= 2 * each[1]), _UNITS[-1])
    amount = f"{abs(ahead) / size:.0f} {unit}"
    return f"in {amount}" if ahead > 0 else f"{amount} ago"


def table(headings: list[str], rows: list[list[Piece]]) -> Table:
    """Cells fold when space is short. Nothing is cut off."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        made.add_column(text(heading), overflow="fold")
    for row in rows:
        made.add_row(*map(text, row))
    return made


def fits(wide: Table) -> bool:
    width = out.measure(wide, options=out.options.update_width(_UNWRAPPED)).maximum
    return width <= out.width or not out.is_terminal


def show(*parts: RenderableType, on: Console = out) -> None:
    """Lines are never broken here, so a command can be copied and a pipe can be searched."""
    if not on.is_terminal:
        on.width = _UNWRAPPED
    for part in parts:
        on.print(part, soft_wrap=isinstance(part, Text), markup=False, highlight=False)


def show_json(value: Any) -> None:
    """Print data or a model as JSON. It is all ASCII, so no value can act on the terminal."""
    indent = 2 if out.is_terminal else None
    print(exact_json.spaced(exact_json.plain(value), indent=indent, ensure_ascii=True))
