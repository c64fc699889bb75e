"""Chooses where work runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from rankwise.compute.executor import Executor, local_executor, memory_in_bytes
from rankwise.options import ExecutionOptions


@contextmanager
def open_executor(options: ExecutionOptions, client: object = None) -> Iterator[Executor]:
    """Yields an executor: on a Dask cluster if a scheduler or a client is given, else on local threads."""
    if options.scheduler is None and client is None:
        yield local_executor(options.threads, options.memory)
        return
    from rankwise.compute.cluster import connect

    with connect(options.scheduler, client, memory_in_bytes(options.memory)) as executor:
        yield executor
