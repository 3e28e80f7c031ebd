import os
from types import SimpleNamespace

import pytest
from distributed import LocalCluster
from hypothesis import settings

from askance.cli import main

settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def test_data(pytestconfig):
    """The folder of real scans, frames and photos, which may not be redistributed."""
    if not os.environ.get("ASKANCE_TEST_DATA"):
        pytest.skip("needs real data: set ASKANCE_TEST_DATA")
    return pytestconfig.invocation_params.dir / os.environ["ASKANCE_TEST_DATA"]


@pytest.fixture
def scheduler():
    """The address of a Dask cluster of two threads in this process."""
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **on_loopback) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def command(capsys):
    """Run `askance ARGUMENTS...` in this process; gives its `status`, `out` and `err`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=out, err=err)

    return run
