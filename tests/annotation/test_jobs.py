from threading import Event, current_thread, main_thread

import pytest

from napari_hws.annotation.jobs import Jobs
from napari_hws.core.errors import InputError
from napari_hws.core.progress import checkpoint


@pytest.fixture
def status(jobs):
    return jobs.status


@pytest.fixture
def jobs():
    return Jobs(in_background=True)


def test_work_runs_off_the_main_thread_and_its_result_arrives_on_it(jobs):
    seen = []
    jobs.run("a", current_thread, lambda thread: seen.extend([thread, current_thread()]))
    jobs.wait()
    assert [thread is main_thread() for thread in seen] == [False, True]


def test_a_replaced_job_is_dropped_even_if_it_never_looks_for_a_cancel(jobs):
    began, go_on, seen = Event(), Event(), []
    jobs.run("a", lambda: (began.set(), go_on.wait()), seen.append)
    jobs.deliver()
    began.wait()
    jobs.run("a", lambda: "new", seen.append)
    go_on.set()
    jobs.wait()
    assert seen == ["new"]


def test_progress_is_shown_and_cancel_stops_the_work(jobs):
    began = Event()

    def forever():
        while True:
            checkpoint("Sorting", 0.25)
            began.set()

    jobs.run("a", forever, pytest.fail, "Building")
    jobs.deliver()
    began.wait()
    job = jobs.shown
    assert (job.title, job.stage, job.fraction) == ("Building", "Sorting", 0.25)
    jobs.cancel_all()
    job.thread.join(5)
    jobs.wait()
    assert not job.thread.is_alive() and jobs.idle


def test_a_generator_delivers_each_item_and_a_lasting_job_is_not_cancelled(jobs):
    seen = []
    jobs.run("a", lambda: (yield from range(3)), seen.append, lasting=True)
    jobs.cancel_all()
    jobs.wait()
    assert seen == [0, 1, 2]


def test_a_mistake_of_the_user_reaches_the_status_line(jobs, status):
    def fail():
        raise InputError("The mask is empty.")

    jobs.run("a", fail, pytest.fail)
    jobs.wait()
    assert status.is_problem and status.text == "The mask is empty."
