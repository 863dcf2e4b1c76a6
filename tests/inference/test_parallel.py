"""The same call gives the same result in one process, in several, and on a Dask cluster."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import joblib
import pandas as pd
import psutil
import pytest

import helpers as h
from helpers.inference.core import parallel
from helpers.models import discounting

# This cost cuts even a small study into three pieces of work, and is too low to have it compiled.
model = replace(discounting.hyperbolic, cost=26)
trials = h.simulate(model, discounting.design(), h.draw_people(model, 100, seed=1), seed=2)


@pytest.fixture(scope="module")
def expected():
    return h.fit(discounting.hyperbolic, trials, workers=1).table


def test_local_workers(expected):
    pd.testing.assert_frame_equal(h.fit(model, trials, workers=2).table, expected, check_exact=True)


def test_n_jobs_of_one_keeps_long_work_at_home(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_WORKERS", 0)
    with joblib.parallel_config(n_jobs=1):
        assert set(parallel.run(lambda _: os.getpid(), range(6))) == {os.getpid()}


def test_workers_end_when_their_parent_is_killed():
    script = """if True:
        import os, time
        from helpers.inference.core import parallel
        parallel.run(lambda _: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(90)), [1, 2], 2)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        parent.communicate(timeout=30)  # the pipe closes when the last of them has gone
    assert parent.pid not in [worker.pid for worker in workers]


@pytest.fixture(scope="module")
def client():
    """A cluster of one worker, as when a queue has started only the first of many jobs."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_a_worker_that_starts_late_gets_its_share(client, tmp_path):
    def wait_for_company(_):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.02 if len(list(tmp_path.iterdir())) > 1 else 0.5)
        return os.getpid()

    threading.Timer(0.5, client.cluster.scale, [2]).start()
    with joblib.parallel_config(backend="dask"):
        workers = set(parallel.run(wait_for_company, range(100)))
    assert len(workers - {os.getpid()}) == len(workers) == 2


def test_a_cluster_gives_the_same_result_and_survives_losing_a_worker(client, expected, tmp_path):
    here, predict = os.getpid(), model.predict

    def fatal_once(amount_sooner, delay_sooner, amount_later, delay_later, kappa, gamma, alpha):
        assert os.getpid() != here
        if len(list(tmp_path.iterdir())) == 0:
            (tmp_path / "died").touch()
            os._exit(1)
        return predict(amount_sooner, delay_sooner, amount_later, delay_later, kappa, gamma, alpha)

    with joblib.parallel_config(backend="dask"):
        whole = h.fit(model, trials).table
        interrupted = h.fit(replace(model, predict=fatal_once), trials).table
    assert (tmp_path / "died").exists()
    pd.testing.assert_frame_equal(whole, expected, check_exact=True)
    pd.testing.assert_frame_equal(interrupted, expected, check_exact=True)
