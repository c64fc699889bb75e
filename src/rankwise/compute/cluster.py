"""An executor that runs tasks on a Dask cluster."""

import logging
import os
import platform
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

from rankwise.compute.blas import keep_one_blas_thread
from rankwise.compute.deadline import Value, started, within
from rankwise.compute.executor import Executor, Outcome, Resources, Shared, Task
from rankwise.errors import InputError, needs_extra
from rankwise.version import __version__
from rankwise.wording import as_option

with needs_extra("cluster", "Running on a Dask cluster"):
    import distributed
    from distributed.client import FutureCancelledError
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr
    from distributed.versions import VersionMismatchWarning

_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 60
"""For a question to the scheduler or the workers. A task or a transfer may take any time."""
_LOSSES = (distributed.KilledWorker, FutureCancelledError, CommClosedError)


class _Opaque:
    """Keeps Dask from looking into the arguments, where it would take tuples and text for tasks and keys."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run(shared: _Opaque, call: _Opaque) -> _Opaque:
    """Returns a task's (result, error). An error raised in the worker would be logged there as a crash."""
    keep_one_blas_thread()  # For good: letting go would do so for the worker's other threads too.
    function, task = call.content
    try:
        return _Opaque((function(shared.content, task), None))
    except InputError as error:
        return _Opaque((None, error))


class Cluster(Executor):
    def __init__(self, client: Any, memory: int) -> None:
        self._client = client
        try:
            _call_with_timeout(partial(client.wait_for_workers, 1, timeout=_CONNECT_SECONDS))
        except TimeoutError:
            raise InputError("The Dask scheduler has no workers. Start one: dask worker ADDRESS") from None
        threads = _call_with_timeout(client.nthreads)
        self.resources = Resources(sum(threads.values()), memory, max(threads.values()))
        self._sent: tuple[object, Any] | None = None
        _check_versions(client)

    def check_paths(self, paths: Sequence[Path]) -> None:
        sizes = _sizes(paths)
        for worker, seen in _call_with_timeout(
            partial(self._client.run, _sizes, paths, on_error="ignore")
        ).items():
            for path, here, there in zip(paths, sizes, seen, strict=True):
                if there is None or here != there:
                    fault = "cannot see" if there is None else "sees another file at"
                    raise InputError(
                        f"The worker {worker} {fault} {path}. Put the file at that path on every worker, "
                        "for instance on a shared disk."
                    )

    def map(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        # Tasks go to the workers in turn, so that each reads its own shards, unless it is lost or slow.
        threads = sorted(_call_with_timeout(self._client.nthreads).items())
        slots = cycle([worker for worker, count in threads for _ in range(count)])
        running: deque[Any] = deque()
        try:
            for task in tasks:
                future = self._client.submit(
                    _run,
                    self._send(shared),
                    _Opaque((function, task)),
                    key=f"rankwise-{uuid.uuid4().hex}",
                    workers=next(slots, None),
                    allow_other_workers=True,
                )
                running.append(future)
                if len(running) > 2 * self.resources.workers:
                    yield self._outcome(running.popleft())
            while running:
                yield self._outcome(running.popleft())
        finally:
            with suppress(TimeoutError):
                within(_CONNECT_SECONDS, partial(self._client.cancel, list(running)))

    def _send(self, shared: object) -> Any:
        """Returns a future of `shared`, copied once to every worker so that losing a worker loses nothing."""
        if self._sent is None or self._sent[0] is not shared:
            sending = partial(self._client.scatter, _Opaque(shared), broadcast=True, hash=False)
            self._sent = shared, self._while_alive(sending)
        return self._sent[1]

    def _outcome(self, future: Any) -> Any:
        outcome, error = self._while_alive(future.result).content
        if error:
            raise error
        return outcome

    def _while_alive(self, call: Callable[[], Value]) -> Value:
        """Returns the call's result, waiting as long as the scheduler answers and has a worker."""
        answer = started(call)
        while not wait([answer], _CONNECT_SECONDS).done:
            _call_with_timeout(partial(self._client.wait_for_workers, 1))
        return answer.result()


def _call_with_timeout(question: Callable[[], Value]) -> Value:
    """Returns the call's result within a time limit. Dask would wait for ever on a frozen process."""
    if not wait([answer := started(question)], _ANSWER_SECONDS).done:
        raise InputError(
            f"The Dask scheduler or its workers gave no answer within {_ANSWER_SECONDS} s. See their logs."
        )
    return answer.result()


def _sizes(paths: Sequence[Path]) -> list[int | None]:
    return [path.stat().st_size if os.access(path, os.R_OK) else None for path in paths]


def _check_versions(client: Any) -> None:
    """Refuses workers with another rankwise or minor version of Python, since tasks are pickled."""
    python = platform.python_version_tuple()[:2]
    for worker, versions in _call_with_timeout(partial(client.get_versions, packages=["rankwise"]))[
        "workers"
    ].items():
        theirs = versions["packages"]
        if theirs["rankwise"] != __version__ or tuple(theirs["python"].split(".")[:2]) != python:
            has = f"rankwise {theirs['rankwise']}" if theirs["rankwise"] else "no rankwise"
            raise InputError(
                f"The worker {worker} has {has} on Python {theirs['python'].partition('.final')[0]}. "
                f"Install rankwise {__version__} on Python {'.'.join(python)} on every worker."
            )


def _close(client: Any) -> None:
    with suppress(TimeoutError):
        within(_CONNECT_SECONDS, client.close)


@contextmanager
def connect(scheduler: str | None, client: Any, memory: int) -> Iterator[Cluster]:
    """Yields an executor on the scheduler's or the client's cluster. A client that was given stays open."""
    if client is not None and (scheduler is not None or not isinstance(client, distributed.Client)):
        raise InputError(
            "Give either a scheduler's address or a dask.distributed.Client, not both or another."
        )
    with ExitStack() as stack:
        if client is None:
            # Dask logs a traceback for each try to reach a scheduler that has stopped.
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
            try:
                # Dask warns of every difference in versions. Those that matter are refused later.
                with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                    options = {"timeout": _CONNECT_SECONDS, "set_as_default": False}
                    client = _call_with_timeout(partial(distributed.Client, scheduler, **options))
            except InputError:
                raise
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Cannot reach a Dask scheduler at {scheduler}: {error}. Check the address "
                    "(tcp://host:8786), and that `dask scheduler` runs there."
                ) from None
            stack.callback(_close, client)
        try:
            yield Cluster(client, memory)
        except Exception as lost:
            if client.status == "running" and not isinstance(lost, _LOSSES):
                raise
            raise InputError(
                "The cluster lost this job: the scheduler or the workers stopped. See their logs, and if a "
                f"worker ran out of memory, lower {as_option('memory')}."
            ) from lost
