"""A connection to PostgreSQL that only reads, keeps no lock between statements, and never waits for ever."""

import math
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from rankwise.addresses import NOT_UNDERSTOOD
from rankwise.engines.store import BATCH_ROWS, CONNECT_SECONDS
from rankwise.errors import InputError

_STATEMENT_SECONDS = 120
_SECONDS_BETWEEN_LOOKS = 0.1
_IS_IN_THE_WAY = """
SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))"""


class Session:
    """Each statement has a transaction and settings of its own, so nothing is left behind in a pool."""

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):  # Its message quotes the address.
            raise InputError(NOT_UNDERSTOOD) from None
        options: dict[str, Any] = {
            "connect_timeout": CONNECT_SECONDS,
            "fallback_application_name": "rankwise",
            **given,
        }
        # A prepared statement would keep its plan when the settings change.
        self._connection = psycopg.connect(
            **options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
        self._socket = socket.socket(fileno=socket.dup(self._connection.fileno()))
        self._seconds: float = _STATEMENT_SECONDS
        self.settings: dict[str, object] = {
            "transaction_read_only": "on",
            "lock_timeout": f"{CONNECT_SECONDS}s",
        }
        """What every statement runs with."""
        self._due = math.inf
        self._is_late = False
        self._is_closed = Event()
        Thread(target=self._watch, daemon=True).start()

    def limit_statements(self) -> None:
        """To the role's own `statement_timeout`, or else to ours."""
        ((own,),) = self.run("SELECT setting::int FROM pg_settings WHERE name = 'statement_timeout'")
        self._seconds = own / 1000 or _STATEMENT_SECONDS
        self.settings["statement_timeout"] = round(1000 * self._seconds)

    def close(self) -> None:
        self._is_closed.set()
        self._connection.close()
        self._socket.close()

    def quoted(self, *names: str) -> str:
        return sql.Identifier(*names).as_string(self._connection)

    def literal(self, value: object) -> str:
        return sql.Literal(value).as_string(self._connection)

    def run(self, statement: str, *values: object, settings: Mapping[str, object] | None = None) -> list[Any]:
        """The rows of one statement.

        A pipeline is one transaction and one round trip. In it, the server refuses a second statement that a
        filter may hold.
        """
        with self._deadline():
            with self._connection.pipeline():
                self._set_local(settings or {})
                cursor = self._connection.execute(statement.encode(), values, binary=True)
            return cursor.fetchall()

    def stream(self, statement: str, *values: object) -> Iterator[list[Any]]:
        """The rows of a long read, a batch at a time. It stops as soon as another session waits for it."""
        connection = self._connection
        looked = time.monotonic()
        try:
            with self._deadline():
                connection.execute("BEGIN READ ONLY")
                # If this process is suspended, the server takes the lock back.
                self._set_local({"idle_in_transaction_session_timeout": f"{2 * CONNECT_SECONDS}s"})
                # Binary results need the extended protocol, which also refuses a second statement.
                declare = f"DECLARE rankwise NO SCROLL CURSOR FOR {statement}"
                connection.execute(declare.encode(), values, binary=True)
            while rows := self._fetch(f"FETCH {BATCH_ROWS} FROM rankwise"):
                yield rows
                if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
                    looked = time.monotonic()
                    if self._fetch(_IS_IN_THE_WAY) == [(True,)]:
                        raise InterruptedError(
                            "another session needs to lock the table, as ALTER TABLE does, so the read gave "
                            "way. Try again when that is done"
                        )
        finally:
            if not connection.closed:
                with self._deadline():
                    connection.rollback()

    def _fetch(self, statement: str) -> list[Any]:
        with self._deadline():
            return self._connection.execute(statement.encode(), binary=True).fetchall()

    def _set_local(self, settings: Mapping[str, object]) -> None:
        wanted = {**self.settings, **settings}
        calls = (f"set_config(${2 * at + 1}, ${2 * at + 2}, true)" for at in range(len(wanted)))
        values = [str(each) for pair in wanted.items() for each in pair]
        self._connection.execute(f"SELECT {', '.join(calls)}".encode(), values)

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        seconds = self._seconds + CONNECT_SECONDS
        self._due = time.monotonic() + seconds
        try:
            yield
        except psycopg.Error:
            if self._is_late:
                raise TimeoutError(f"it gave no answer within {seconds:g} s") from None
            raise
        finally:
            self._due = math.inf

    def _watch(self) -> None:
        """A frozen server cannot apply its own timeout, so this cuts the connection a little after it."""
        while not self._is_closed.wait(_SECONDS_BETWEEN_LOOKS):
            if time.monotonic() > self._due:
                self._is_late = True
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
