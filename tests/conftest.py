import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rankwise.cli.app import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _refuse_skip(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("RANKWISE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"RANKWISE_NO_SKIPS is set, but: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # Whether this notice comes depends on what ran before.
        notice = "rankwise is compiling the kernels that this job needs. They are kept.\n"
        return Outcome(code, out, err.replace(notice, "", 1))

    return invoke


@pytest.fixture(scope="session", autouse=True)
def _cache_of_vectors(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RANKWISE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data with published results, which may not be redistributed."""
    folder = os.environ.get("RANKWISE_REFERENCE_DATA")
    if not folder:
        pytest.skip("RANKWISE_REFERENCE_DATA is not set")
    return Path(folder)
