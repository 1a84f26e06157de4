"""Django's settings belong to a whole process, so its cases run under its own test runner."""

import os
import subprocess
import sys
from pathlib import Path


def test_the_cases_of_a_django_project_pass(database_url, redis_url):
    project = "tests.frameworks.django_project"
    command = ["django", "test", f"{project}.cases", f"--settings={project}.settings", "--noinput"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"DATABASE_URL": database_url, "SAYSO_REDIS_URL": redis_url or ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Ran 0 tests" not in done.stderr, done.stderr
