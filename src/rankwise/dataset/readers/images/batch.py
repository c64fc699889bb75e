"""Work on many images: on all cores, as far as memory allows, and with progress."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import TypeVar

from rankwise.compute.executor import Resources, Threads
from rankwise.reports.progress import progress

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def map_images(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    bytes_needed: Callable[[Task], int],
    resources: Resources,
    label: str,
) -> Generator[Outcome, None, None]:
    """`work(task)` for each task in order, on as many threads as the largest tasks fit in memory."""
    with progress(label, len(tasks)) as advance:
        workers = 1
        for_largest = sorted(map(bytes_needed, tasks), reverse=True)[: resources.workers]
        while workers < len(for_largest) and sum(for_largest[: workers + 1]) <= resources.memory:
            workers += 1
        for outcome in Threads(replace(resources, workers=workers)).map(
            lambda run, task: run(task), work, tasks
        ):
            advance(1)
            yield outcome
