import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.faults.without_guards import REMOVALS, ROOT, chosen_tests, named_tests


def test_each_promise_names_tests_that_exist_and_has_a_guard_to_remove():
    assert named_tests().keys() == REMOVALS.keys()
    for promise, tests in named_tests().items():
        assert tests, promise
        for file, name in (test.split("::") for test in tests):
            assert f"def {name}(" in (ROOT / file).read_text("utf-8"), name


@pytest.mark.timeout(600)
@pytest.mark.usefixtures("postgres_server", "redis_server")
def test_each_promises_test_fails_without_its_guard(tmp_path):
    report, tests = tmp_path / "report.xml", chosen_tests()
    options = ["-p", "tests.faults.without_guards", "-p", "no:cacheprovider", "-k", "not embedded"]
    command = [sys.executable, "-m", "pytest", *options, f"--junitxml={report}", *tests.values()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    # A removal that no longer fits the code is an error in the test's setup, and does not count.
    failed = {
        case.get("name").partition("[")[0]
        for case in ElementTree.parse(report).iter("testcase")
        if case.find("failure") is not None
    }
    unguarded = [promise for promise, test in tests.items() if test.split("::")[1] not in failed]
    assert not unguarded, done.stdout[-5000:]
