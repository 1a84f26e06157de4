"""The parts of a run's work that are too long for its row. They go when the run is pruned."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Literal

from sqlalchemy import Connection

from sayso_core.state.records import Record
from sayso_storage.database import Database, as_json

Part = Literal["changes", "pins", "inverse"]

DROP = "DELETE FROM sayso.pages WHERE run_id $in(:ids)"


class StoredPages:
    """The pages of one part. Each is read when it is needed."""

    def __init__(self, database: Database, run_id: str, part: Part) -> None:
        self._database, self._run_id, self._part = database, run_id, part

    def __iter__(self) -> Iterator[str]:
        for number in count():
            found = self._database.read(
                """SELECT content FROM sayso.pages
                   WHERE run_id = :run_id AND part = :part AND number = :number""",
                run_id=self._run_id,
                part=self._part,
                number=number,
            )
            if not found:
                return
            yield found[0][0]


def store(
    database: Database, connection: Connection, run: Record, part: Part, pages: Iterable[str]
) -> None:
    columns = ("run_id", "part", "number", "tenant", "content")
    for number, page in enumerate(pages):
        row = run.id, part, number, run.tenant, page
        database.append(connection, "sayso.pages", columns, [row])


def drop(database: Database, connection: Connection, run_ids: Collection[str]) -> None:
    database.run(connection, DROP, ids=as_json(list(run_ids)))
