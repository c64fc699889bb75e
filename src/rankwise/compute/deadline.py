"""A time limit for calls into clients that have none of their own."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

Value = TypeVar("Value")


def started(call: Callable[[], Value]) -> Future[Value]:
    """Returns a future of the call, run in a daemon thread. A pool's thread would keep Python alive."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, call: Callable[[], Value]) -> Value:
    """Returns the call's result, or raises TimeoutError after `seconds`."""
    if not wait([future := started(call)], seconds).done:
        raise TimeoutError(f"it gave no answer within {seconds:g} s")
    return future.result()
