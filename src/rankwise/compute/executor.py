"""Executors, which run tasks in parallel within a budget of threads and memory."""

import os
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from rankwise.checks import whole_number
from rankwise.compute.blas import one_blas_thread
from rankwise.errors import InputError
from rankwise.wording import flag_of

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

DEFAULT_MEMORY = "2GB"
_MAX_THREADS = 1024


@dataclass(frozen=True)
class Resources:
    workers: int
    memory: int
    """Bytes for the whole job in one process."""
    threads_per_process: int | None = None
    """On a cluster."""

    @property
    def remote(self) -> bool:
        return self.threads_per_process is not None

    @property
    def memory_a_worker(self) -> int:
        # The other half is for what workers share: prepared items, ids and per-query results.
        return self.memory // 2 // (self.threads_per_process or self.workers)


class Executor(ABC):
    resources: Resources

    @abstractmethod
    def map(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        """Yields `function(shared, task)` for each task, in order, with few results held at a time."""

    def with_room(self, needed: int) -> "Executor":
        """Returns an executor with few enough workers that each has `needed` bytes. A cluster stays."""
        return self

    def check_paths(self, paths: Sequence[Path]) -> None:  # noqa: B027
        """Refuses files that the workers cannot see."""


class Threads(Executor):
    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    def with_room(self, needed: int) -> Executor:
        workers = self.resources.workers
        share = self.resources.memory_a_worker
        return Threads(replace(self.resources, workers=max(1, workers * share // max(needed, share, 1))))

    def map(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        workers = self.resources.workers
        with one_blas_thread():
            if workers == 1:
                yield from (function(shared, task) for task in tasks)
                return
            pool = ThreadPoolExecutor(workers)
            try:
                running: deque[Future[Outcome]] = deque()
                for task in tasks:
                    running.append(pool.submit(function, shared, task))
                    if len(running) > 2 * workers:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)


def memory_in_bytes(memory: str | int | None, keyword: str = "memory", least: int = 1_000_000) -> int:
    """Returns the number of bytes in a size such as "2GB", "512 MiB" or a plain number."""
    text = DEFAULT_MEMORY if memory is None else str(memory)
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", text.strip().lower())
    size = float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ") if match else 0
    if size < least:
        raise InputError(
            f"{flag_of(keyword)} must be a size{' of at least 1MB' * (least > 1)}, such as 512MB or 2GB, "
            f"not {memory!r}."
        )
    return int(size)


def local_executor(threads: int | None = None, memory: str | int | None = None) -> Executor:
    """Returns an executor on this machine's threads, by default one for each core."""
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return Threads(Resources(min(whole_number(threads, "threads"), _MAX_THREADS), memory_in_bytes(memory)))
