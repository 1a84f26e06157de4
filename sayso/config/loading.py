"""Finding the app that SAYSO_APP names."""

import importlib
import re
import sys
from pathlib import Path

from sayso.app import App
from sayso.config.settings import Settings
from sayso.config.toml_file import from_toml
from sayso_core.errors import Misconfigured


def load_app(target: str | None = None) -> App:
    """`target` is `module:attribute` or the path of a TOML file."""
    target = target or Settings().app
    if not (named := re.fullmatch(r"([\w.]+):(\w+)", target)):
        if target.endswith(".py"):
            raise Misconfigured(f"Write SAYSO_APP as module:attribute: {Path(target).stem}:app.")
        return from_toml(target)
    module, attribute = named.groups()
    sys.path.insert(0, str(Path.cwd()))
    try:
        app = getattr(importlib.import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        raise Misconfigured(
            f"SAYSO_APP is {target}, but there is no module {error.name}."
        ) from None
    if not isinstance(app, App):
        raise Misconfigured(f"SAYSO_APP is {target}, but {module} has no App named {attribute}.")
    return app
