"""Runs a pytest suite for CTest, which takes the exit status 77 for a skip.

    run_pytest.py NEEDED,MODULES PYTEST-ARGUMENTS...

pytest alone passes when it has skipped everything.
"""

import sys
from importlib.util import find_spec

SKIPPED = 77


class Tally:
    """A plugin that notes whether the suite has tested the back end at all."""

    def __init__(self):
        self.has_passes = self.has_skips = self.lacks_gpu = False

    def pytest_collectreport(self, report):
        self.has_skips |= report.skipped

    def pytest_runtest_logreport(self, report):
        from daemon import NO_GPU

        self.has_passes |= report.passed and report.when == "call"
        self.has_skips |= report.skipped
        self.lacks_gpu |= report.skipped and NO_GPU in str(report.longrepr)


def main(needed, *arguments):
    for module in ["pytest", *needed.split(",")]:
        if not find_spec(module):
            print(f"skipped: {sys.executable} has no module {module}")
            return SKIPPED
    import pytest

    tally = Tally()
    status = pytest.main(list(arguments), plugins=[tally])
    has_failed = status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if not has_failed and tally.has_skips and (tally.lacks_gpu or not tally.has_passes):
        return SKIPPED
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
