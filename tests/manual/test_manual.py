"""The manual says what the product does."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import sayso
from sayso.config.toml_file import Config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# The pytest plugin's tests run the first page's samples, and test_guide.py runs the second's.
RUN_ELSEWHERE = {"testing.md", "4-your-actions.md"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def with_blocks(language):
    pages = [page for page in PAGES if blocks(page, language) and page.name not in RUN_ELSEWHERE]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@with_blocks("python")
def test_a_pages_python_runs_as_one_program(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    ran = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


@with_blocks("toml")
def test_a_pages_toml_is_valid(page):
    for block in blocks(page, "toml"):
        Config.model_validate(tomllib.loads(block))


def test_every_link_between_pages_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [("errors.md", list(sayso.Code)), ("configuration.md", list(sayso.Limits.model_fields))],
)
def test_a_reference_page_misses_nothing(page, names):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_public_name_loads():
    assert [getattr(sayso, name).__name__ for name in sayso.__all__ if name != "Ref"] == [
        name for name in sayso.__all__ if name != "Ref"
    ]
