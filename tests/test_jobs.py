"""Long jobs on a real cluster, and after a kill."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import cuelab
from cuelab import InputError

GRID = {"learner.drift_sd": "0.1:0.6:40"}
STUDY = cuelab.load("beckers2005-exp2", {"task.noise_sd": 10, "subjects": 500})


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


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
