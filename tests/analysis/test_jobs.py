"""Long jobs on a real cluster, and after a kill."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import cuelab
from cuelab import InputError
from cuelab.analysis.jobs import cluster as workers
from cuelab.analysis.jobs import local
from cuelab.analysis.jobs.runner import Job
from cuelab.environments.threads import cores, on_threads

GRID = {"learner.drift_sd": "0.1:0.6:40"}
STUDY = cuelab.load("beckers2005-exp2", {"task.noise_sd": 10, "subjects": 500})
LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as running:
        yield running


@pytest.mark.slow
def test_a_sweep_survives_the_death_of_a_worker(cluster):
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if done == total // 4 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = cuelab.sweep(STUDY, GRID, rng=1, scheduler=client, progress=kill_one)
    assert not victims
    pd.testing.assert_frame_equal(
        remote.table, cuelab.sweep(STUDY, GRID, rng=1).table, check_exact=True
    )


SMALL = cuelab.load("forward-blocking", {"learner.kind": "rescorla-wagner", "task.noise_sd": 10})
JOBS = {
    "fit": lambda **how: cuelab.fit(
        SMALL, cuelab.simulate(SMALL, rng=2).responses, bootstrap=12, **how
    ),
    "power": lambda **how: cuelab.power(SMALL, sizes=[3, 30], cohorts=500, **how),
    "recover": lambda **how: cuelab.recover(SMALL, experiments=2, **how),
    "design": lambda **how: cuelab.design(SMALL, {"elemental": "1:4"}, **how),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_cluster_gives_the_local_numbers(cluster, name):
    remote = JOBS[name](rng=1, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(remote.table, JOBS[name](rng=1).table, check_exact=True)


@pytest.mark.slow
def test_a_killed_command_resumes_unless_the_study_changed(command):
    arguments = [
        "sweep",
        "beckers2005-exp2",
        "--vary",
        "learner.drift_sd=0.1:0.6:40",
        "--subjects",
        "1000",
        "--out",
        "out",
    ]
    saved, deadline = Path("out/.cuelab-sweep-unfinished.jsonl"), time.monotonic() + 120
    with subprocess.Popen([sys.executable, "-m", "cuelab", *arguments]) as process:
        while (
            not (saved.exists() and saved.read_text().count("\n") > 3)
            and time.monotonic() < deadline
        ):
            time.sleep(0.01)
        process.kill()
    assert {path.name for path in Path("out").iterdir()} == {saved.name, ".cuelab.lock"}
    lines = saved.read_text().splitlines(keepends=True)
    lines = [line.replace("Welch t", "from before the kill") for line in lines]
    saved.write_text("".join(lines) + '["point 39", [{"torn')

    status, _, err = command(*arguments, "--set", "learner.particles=50")
    assert status == 2
    assert "changed since" in err
    status, out, _ = command(*arguments)
    assert (status, saved.exists()) == (0, False)
    resumed = pd.read_csv("out/sweep.csv", float_precision="round_trip")
    assert resumed["test"][0] == "from before the kill"
    seed = int(out.split("Seed ")[1].split(",")[0])
    whole = cuelab.sweep(cuelab.load("beckers2005-exp2", {"subjects": 1000}), GRID, rng=seed).table
    assert resumed["estimate"].tolist() == whole["estimate"].tolist()


def test_an_address_that_is_not_one_is_refused():
    with pytest.raises(InputError, match="no Dask scheduler"):
        cuelab.sweep(STUDY, GRID, scheduler="not an address")


OWN_PARTS = """
import sys
import attrs
import cuelab

class Hebbian(cuelab.Associative):
    def change(self, step):
        return step.alpha * (step.outcome - step.strength)

@attrs.frozen(kw_only=True)
class Latency(cuelab.Task):
    longest: float = cuelab.number(60.0, 0, usual=(1, 300))

    def expect(self, prediction):
        return cuelab.shaped(self.longest, prediction) * prediction

study = cuelab.load("forward-blocking", {"learner": Hebbian(), "task": Latency(noise_sd=2)})
grid = {"learner.alpha": [0.1, 0.2, 0.3], "task.longest": [30, 60]}
data = cuelab.simulate(study, rng=2).responses
for job in (
    lambda **how: cuelab.sweep(study, grid, **how),
    lambda **how: cuelab.fit(study, data, ["learner.alpha"], bootstrap=2, **how),
):
    assert job(rng=1, scheduler=sys.argv[1]).table.equals(job(rng=1).table)
"""


def test_a_users_own_learner_and_task_run_on_a_cluster(cluster):
    script = [sys.executable, "-c", OWN_PARTS, cluster.scheduler_address]
    done = subprocess.run(script, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_worker_of_another_version_is_refused(cluster):
    def set_version(version):
        cuelab.__version__ = version

    with Client(cluster, set_as_default=False) as client:
        client.run(set_version, "0.0.1")
        try:
            with pytest.raises(InputError, match=r"worker has cuelab 0\.0\.1"):
                cuelab.sweep(STUDY, GRID, scheduler=client)
        finally:
            client.run(set_version, cuelab.__version__)


def test_a_scheduler_without_workers_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(workers, "NO_WORKER_SECONDS", 0)
    with (
        LocalCluster(n_workers=0, **LOCAL) as empty,
        pytest.raises(InputError, match="has had no workers"),
    ):
        cuelab.sweep(SMALL, {"learner.alpha": [0.1]}, scheduler=empty.scheduler_address)
    assert "no workers. Waiting" in caplog.text


@pytest.mark.slow
def test_a_lost_scheduler_gets_a_message_and_the_work_is_kept(tmp_path):
    grid = {"learner.alpha": "0.1:0.4:300"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOCAL) as doomed:

        def close(done, total):
            if done == 2:
                doomed.close()

        with pytest.raises(InputError, match="scheduler was lost"):
            cuelab.sweep(
                SMALL, grid, scheduler=doomed.scheduler_address, checkpoint=tmp_path, progress=close
            )
    assert (tmp_path / ".cuelab-sweep-unfinished.jsonl").read_text().count("\n") >= 3


@pytest.mark.parametrize("remote", [False, True])
def test_a_progress_callback_that_raises_frees_the_workers(cluster, tmp_path, remote):
    def endless(note):
        note.write_text("started")
        try:
            for _ in on_threads(time.sleep, [0.01] * 6000, 1):
                pass
        except CancelledError:
            note.write_text("stopped")

    def cancel(done, total):
        if note.exists():
            raise KeyboardInterrupt

    note = tmp_path / "note"
    scheduler = cluster.scheduler_address if remote else None
    with (
        pytest.raises(KeyboardInterrupt),
        Job("test", SMALL, (), scheduler=scheduler, progress=cancel) as job,
    ):
        job.map("stage", endless, [(note,)])
    deadline = time.monotonic() + 30
    while note.read_text() != "stopped" and time.monotonic() < deadline:
        time.sleep(0.01)
    assert note.read_text() == "stopped"


def where_and_what(learner_name):
    time.sleep(0.05)  # which leaves the cores idle, as a learner that holds Python's lock does
    study = cuelab.load("A+", {"learner.kind": learner_name})
    return os.getpid(), cuelab.simulate(study, rng=1).means["prediction"].item()


@pytest.mark.skipif(cores() < 2, reason="one core has no use for processes")
def test_idle_cores_get_processes_that_know_a_users_classes(monkeypatch):
    class Halfway(cuelab.Associative):
        def change(self, step):
            return step.error / 2

    monkeypatch.setattr(local, "PATIENCE", 0)
    found = []
    with Job("test", SMALL, None) as job:
        while len({process for process, _ in found}) < 2:
            assert len(found) < 4000
            found += job.map(str(len(found)), where_and_what, [("halfway",)] * 8)
    assert {prediction for _, prediction in found} == {0.5}
