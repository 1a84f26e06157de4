"""Writing a migration once for both databases."""

from alembic import op


def on_postgres() -> bool:
    return op.get_context().dialect.name == "postgresql"


def run(script: str) -> None:
    """Run statements that each end a line with a semicolon, naming tables as `sayso.x`."""
    for statement in filter(str.strip, script.split(";\n")):
        if not on_postgres():
            statement = statement.replace("sayso.", "sayso_").replace(' COLLATE "C"', "")
        op.execute(statement.strip())
