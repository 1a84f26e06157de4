import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_promise_names_tests_that_exist():
    promises = re.split(r"^### \d+\. ", (ROOT / "docs/promises.md").read_text("utf-8"), flags=re.M)
    assert len(promises[1:]) == 10
    for promise in promises[1:]:
        named = re.findall(r"`(tests/\S+)::(\w+)`", promise)
        assert named, promise
        for file, test in named:
            assert f"def {test}(" in (ROOT / file).read_text("utf-8"), test
