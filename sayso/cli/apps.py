"""The app and the database that the settings name."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

from sayso.app import App
from sayso.assembly import open_database
from sayso.config.loading import load_app
from sayso.config.settings import Settings
from sayso_core.errors import Misconfigured, SaysoError
from sayso_core.text.logs import describe
from sayso_storage.record import migrations
from sayso_storage.record.store import Store


def load() -> App:
    try:
        with redirect_stdout(sys.stderr):  # A script may be reading a token or SQL from stdout.
            return load_app()
    except SaysoError:
        raise
    except Exception as error:
        raise Misconfigured(
            f"Loading {Settings().app} raised {describe(error)['error']}{_place(error)}. "
            "Fix the module, or change SAYSO_APP."
        ) from None


def load_for_fleet() -> App:
    app = load()
    if not (app.redis_url or Settings().redis_url):
        raise Misconfigured(
            "The parts of a fleet meet in Redis. Set SAYSO_REDIS_URL, "
            "or run everything in one process with `sayso up`."
        )
    return app


def load_if_any() -> App:
    """Return an empty app if there is no sayso.toml and SAYSO_APP names nothing else."""
    settings = Settings()
    return load() if "app" in settings.model_fields_set or Path(settings.app).exists() else App()


def load_if_code() -> App:
    """For what needs only the database. Code may name one; a TOML file never does."""
    return load() if ":" in Settings().app else App()


@contextmanager
def open_store() -> Iterator[Store]:
    app = load_if_code()
    with closing(open_database(app, app.contributions, may_create=False)) as database:
        migrations.check_migrated(database)
        yield Store(database)


def _place(error: Exception) -> str:
    """Return the last line of a module's own body that ran.

    A SyntaxError already says where it is.
    """
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    return f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
