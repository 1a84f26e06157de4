import re
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/testing.md"


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_plugin_imports_nothing_of_the_server(tmp_path):
    loaded = python("-c", "import sys, sayso.pytest_plugin; print(*sys.modules)", cwd=tmp_path)
    heavy = re.compile(r"sayso|sqlalchemy|pydantic|redis|dramatiq|httpx")
    assert set(filter(heavy.match, loaded.split())) == {"sayso", "sayso.pytest_plugin"}


def test_the_manuals_tests_pass_in_a_project_with_no_setup(tmp_path):
    app, *tests = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "shop.py").write_text(app)
    (tmp_path / "test_shop.py").write_text("\n".join(tests))
    count = "".join(tests).count("def test_")
    assert f"{count} passed" in python("-m", "pytest", "-q", cwd=tmp_path)
    assert not list(tmp_path.glob("*.db"))
