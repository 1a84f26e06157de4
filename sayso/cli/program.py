"""How to type this program's name, for the commands that it suggests."""

import shlex
import shutil
import sys
from functools import cache
from pathlib import Path


def script() -> Path:
    started = Path(sys.argv[0]).absolute()
    return started if started.name == "sayso" else Path(sys.executable).with_name("sayso")


@cache
def _name() -> str:
    found = shutil.which("sayso")
    return "sayso" if found and Path(found).resolve() == script().resolve() else str(script())


def command_line(*words: str) -> str:
    return shlex.join([_name(), *words])
