"""How long Local holds the event loop: `python benchmarks/requests/speed.py`."""

import asyncio
import time

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import ColumnInfo, Operation, TableInfo
from sayso_core.models.providers import Prompt
from sayso_workers.providers.local import Local

OPERATIONS: tuple[Operation, ...] = ("find", "create", "update", "delete")
ONE = "set the email of customer 5 to a@b.example"
PIECES = [
    f"{ONE}\n",
    f"{ONE} and ",
    "customer ",
    "1, ",
    "'a ",
    "\u201c ",
    "A ",
    "x",
    "please ",
    ".",
]


def catalog() -> tuple[Action, ...]:
    columns = (
        ColumnInfo("id", "integer"),
        *(ColumnInfo(name, "text") for name in ("name", "email", "city", "notes")),
    )
    names = ["customer", *(f"table_{number}" for number in range(249))]
    tables = [TableInfo(name, columns, ("id",), OPERATIONS, label=("name",)) for name in names]
    return tuple(
        Action(
            name=f"{operation}_{table.name}",
            description="",
            kind="read" if operation == "find" else "write",
            parameters={},
            validate=lambda _: NotImplemented,
            summarize=str,
            version="",
            table=table,
            operation=operation,
        )
        for table in tables
        for operation in OPERATIONS
    )


async def main() -> None:
    local, actions = Local(), catalog()

    async def cost(intent: str, repeats: int = 1) -> float:
        began = time.process_time()
        for _ in range(repeats):
            await local.propose(Prompt(intent=intent, messages=(), actions=actions))
        return (time.process_time() - began) * 1000 / repeats

    print(f"CPU ms, with {len(actions):,} actions")
    print(f"{await cost(ONE):8.2f}  the first request, which indexes the catalog")
    print(f"{await cost(ONE, 1000):8.2f}  each one after it")
    for opening in ("", "delete customers "):
        for piece in PIECES:
            small, large = [await cost(opening + piece * (n // len(piece))) for n in (16384, 65536)]
            print(f"{large:8.2f}  64 KB ({small:.2f} for 16 KB) of {opening + piece!r}")


if __name__ == "__main__":
    asyncio.run(main())
