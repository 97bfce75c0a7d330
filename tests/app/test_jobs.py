"""The processes that do the app's long work."""

import multiprocessing
import os
import shutil
import sys
import time
from threading import Thread

import psutil
from app_client import GOLDEN

from fenlei.app import jobs
from fenlei.app.store import Project
from fenlei.runtime import progress


def test_a_job_is_cancelled_while_the_pipes_other_end_is_still_open(tmp_path, monkeypatch):
    """As on Windows, where the parent holds it until the new process has taken it."""
    context, held = multiprocessing.get_context("spawn"), []

    def pipe():
        ends = multiprocessing.Pipe()
        held.append(os.dup(ends[1].fileno()))
        return ends

    if os.name == "posix":
        monkeypatch.setattr(context, "Pipe", pipe)
    job = jobs.Job(jobs.Workers(), "suggest", tmp_path, 0)
    cancelling = Thread(target=job.cancel, daemon=True)
    cancelling.start()
    cancelling.join(60)
    is_stuck = cancelling.is_alive()
    for each in held:
        os.close(each)
    assert not is_stuck


def test_a_worker_does_the_next_job_until_it_is_cancelled_or_has_waited_long(tmp_path, monkeypatch):
    shutil.unpack_archive(GOLDEN[-1] / "projects.zip", tmp_path)
    (folder,) = tmp_path.glob("project-*")
    workers, others = jobs.Workers(), multiprocessing.active_children()

    def running_now():
        return {each.pid for each in multiprocessing.active_children() if each not in others}

    def finished():
        job = jobs.Job(workers, "suggest", folder, 0)
        while job.is_running:
            time.sleep(0.05)
        assert not job.problem
        return job

    first = finished()
    (worker,) = running_now()
    if sys.platform == "linux":  # What it held open, Windows could not delete.
        held = psutil.Process(worker).open_files() + psutil.Process(worker).memory_maps()
        assert not [each.path for each in held if str(tmp_path) in each.path]
    first.cancel()  # Too late to touch the worker, which may have another job by now.
    finished()
    assert running_now() == {worker}
    jobs.Job(workers, "train", folder).cancel()
    assert not running_now()
    monkeypatch.setattr(jobs, "_MOST_IDLE_SECONDS", 0.1)
    finished()
    deadline = time.monotonic() + 30
    while running_now():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_job_says_so_only_while_it_is_slowed_by_compiling(tmp_path, monkeypatch):
    def work(project, scratch, compiles):
        if compiles:
            progress.compiled_here.set()
        with progress.task("Training"):
            pass

    Project(tmp_path, "").close()
    monkeypatch.setattr(jobs, "resolve_name", lambda name: work)
    for compiles in (True, False):
        jobs._work("train", tmp_path, tmp_path / "scratch", (compiles,), (news := []).append)
        (step,) = (each["step"] for each in news if "step" in each)
        assert ("slower the first time" in step) == compiles
