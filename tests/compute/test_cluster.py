"""A real scheduler and two worker processes on loopback, with a cold numba cache."""

import os
import signal
import socket

import numpy as np
import pytest

import rankwise as rw
from rankwise.compute.placement import open_executor
from rankwise.options import ExecutionOptions
from rankwise.systems.exact import scan
from tests.engines.stores import relay

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")

RNG = np.random.default_rng(0)
ITEMS, LABELS = RNG.normal(size=(3000, 8)).round(1), RNG.integers(5, size=3000)
SPECS = ["cosine", "l1", "gaussian(sigma=0.1)", "cosine@int8", "hamming@binary@rescore(20)", "random"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cold = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("numba"))}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, env=cold
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "items.npy"
    np.save(file, ITEMS)
    return file


def numbers(result):
    found = result if isinstance(result, dict) else result.to_dict()
    return found["depths"], found["verdicts"], found.get("evaluation", {}).get("metrics")


@pytest.mark.parametrize("k", [[10], [10, "all"]])
@pytest.mark.parametrize("by_path", [True, False])
def test_gives_the_numbers_of_one_thread(client, path, k, by_path):
    options = {"data": path if by_path else ITEMS, "measures": SPECS, "k": k, "labels": LABELS}
    assert numbers(rw.compare(**options, client=client)) == numbers(rw.compare(**options, threads=1))


def test_the_command_takes_an_address(client, path, cli):
    remote = cli("compare", path, "--json", "--scheduler", client.scheduler.address).json
    assert numbers(remote) == numbers(cli("compare", path, "--json").json)


def test_each_worker_gets_its_own_shards(client, path):
    def reading(queries, items):
        worker = getattr(distributed.worker.thread_state, "execution_state", None)
        if worker:
            distributed.get_worker().rows_read = getattr(distributed.get_worker(), "rows_read", 0) + len(
                items
            )
        return queries @ items.T

    rw.compare(path, ["dot", reading], k=10, client=client)
    read = client.run(lambda dask_worker: dask_worker.rows_read)
    assert list(read.values()) == [1500, 1500]


def test_a_workers_input_error_reaches_the_user(client):
    with pytest.raises(rw.InputError, match="chi2 needs"):
        rw.compare(ITEMS, ["l2", "chi2"], client=client)


def test_a_path_that_workers_cannot_see(client, tmp_path):
    with (
        open_executor(ExecutionOptions(), client) as executor,
        pytest.raises(rw.InputError, match=r"cannot see .*gone\.npy"),
    ):
        executor.check_paths([tmp_path / "gone.npy"])


def test_a_worker_with_another_version(client, path, monkeypatch):
    monkeypatch.setattr("rankwise.compute.cluster.__version__", "99.0")
    with pytest.raises(rw.InputError, match=r"rankwise 99\.0"):
        rw.compare(path, client=client)


def test_survives_a_killed_worker(client, path, tmp_path, monkeypatch):
    here, killed = os.getpid(), tmp_path / "killed"

    def fatal_once(queries, items):
        if os.getpid() != here:
            try:
                killed.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return -np.abs(queries[:, None, 0] - items[:, 0])

    options = {"data": path, "measures": ["l2", fatal_once], "k": 10, "n_queries": 20}
    monkeypatch.setattr(scan, "_WORK_A_TASK", 2e9)
    assert numbers(rw.compare(**options, client=client)) == numbers(rw.compare(**options, threads=1))
    assert killed.exists()


def test_a_connection_that_closes_mid_run(client):
    with (
        distributed.Client(client.scheduler.address, set_as_default=False) as own,
        pytest.raises(rw.InputError, match="lost"),
        open_executor(ExecutionOptions(), own) as executor,
    ):
        for _ in executor.map(max, 0, range(100)):
            own.close()


def test_a_scheduler_that_stalls_mid_run(client, monkeypatch):
    monkeypatch.setattr("rankwise.compute.cluster._CONNECT_SECONDS", 1)
    monkeypatch.setattr("rankwise.compute.cluster._ANSWER_SECONDS", 2)
    port = int(client.scheduler.address.rpartition(":")[2])
    with (
        relay(("127.0.0.1", port)) as (ours, stall),
        pytest.raises(rw.InputError, match="within 2 s"),
        open_executor(ExecutionOptions(scheduler=f"tcp://127.0.0.1:{ours}")) as executor,
    ):
        for _ in executor.map(max, 0, range(100)):
            stall()


def test_an_unreachable_scheduler(path, cli):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        outcome = cli("compare", path, "--scheduler", address)
    assert (outcome.code, len(outcome.err.splitlines())) == (2, 1)
    assert address in outcome.err
