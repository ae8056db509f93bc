"""Tasks for the tests of run_tasks, in a module that worker processes can import."""

import os

from napari_hws.core.errors import InputError


def square(number):
    if number == 3:
        raise InputError("Three is\nnot allowed.")
    if number == 5:
        os._exit(1)
    return number * number


def die_once_then_run(flag, job):
    """The worker that first gets the image named 2 dies on the spot."""
    if job.image.name == "2" and not flag.exists():
        flag.touch()
        os._exit(1)
    job.run()
    return os.getpid()
