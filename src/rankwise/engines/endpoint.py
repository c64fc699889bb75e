"""A search system behind HTTP, as a TOML file describes it."""

import json
import os
import re
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
import jmespath
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from rankwise.checks import number, whole_number
from rankwise.data.arrays import Array
from rankwise.errors import InputError, MissingFile, unknown
from rankwise.limits import refuse_past
from rankwise.reports.labels import shortened
from rankwise.wording import listed, size_of

_KEYS = ("url", "hits", "headers", "body", "timeout", "connections")
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\{(query|k|vector)\}")
_SECONDS = 30
_CONNECTIONS = 4
_MOST_CONNECTIONS = 64
_ATTEMPTS = 4
_FIRST_WAIT = 0.25
_MOST_REPLY_BYTES = 1 << 26
_MAY_PASS = (408, 429, 500, 502, 503, 504)
# Where Elasticsearch, OpenSearch, Solr and Vespa say that a reply of status 200 is not whole.
_IS_PARTIAL = jmespath.compile(
    "timed_out || _shards.failed > `0` || responseHeader.partialResults || root.errors"
)


class _Failure(Exception):
    """Its message says what a request got in place of results."""


class _PassingFailure(_Failure):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.seconds = (
            min(int(retry_after), _SECONDS) if retry_after.isascii() and retry_after.isdigit() else 0
        )


class Endpoint:
    """Values are put into the address and the body in one pass, so nothing in a query is ever expanded."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        spec = _read(path)
        self._url: str = spec["url"]
        self._body = spec.get("body")
        self._seconds = spec.get("timeout", _SECONDS)
        self.connections: int = spec.get("connections", _CONNECTIONS)
        headers = {name: str(value) for name, value in spec.get("headers", {}).items()}
        matches = _PLACEHOLDER.findall(" ".join([self._url, *_strings_in(self._body)]))
        self.needs = {name for _, name in matches if name}
        """Which of query, k and vector it takes."""
        if not self.needs & {"query", "vector"}:
            raise InputError(
                f"{path} has neither {{query}} nor {{vector}}, so every query would get the same results."
            )
        variables = {
            variable for variable, _ in matches + _PLACEHOLDER.findall(" ".join(headers.values())) if variable
        }
        if unset := sorted(name for name in variables if not os.environ.get(name, "").strip()):
            raise InputError(f"{path} needs the environment variable {listed(unset)}, which is not set.")
        self._environment = {name: os.environ[name].strip() for name in variables}
        self._headers = {name: self._filled(value, {}) for name, value in headers.items()}
        address = urlsplit(self._filled(self._url, {}))
        if address.scheme not in ("http", "https") or not address.netloc or "{" in address.netloc:
            raise InputError(f"The url in {path} must start with http:// or https:// and a fixed host.")
        secrets = [*self._environment.values(), address.password or ""]
        secrets += [
            value.split()[-1]
            for name, value in self._headers.items()
            if value.strip() and re.search("auth|key|token|cookie|secret", name.lower())
        ]
        spellings = {
            each
            for secret in secrets
            if secret
            for each in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], repr(secret)[1:-1])
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        try:
            self._hits = jmespath.compile(spec["hits"])
        except ValueError:
            raise InputError(
                f"In {path}, hits is no JMESPath expression such as 'hits.hits[]._id'."
            ) from None
        self._filled_reply: Any = None

    @contextmanager
    def connected(self) -> Iterator[Callable[[str, str | None, Array | None, int], tuple[list[str], float]]]:
        """Yields a function from a query's id, text, vector and k to the ids found and the seconds taken."""
        # Redirects are not followed, so texts and keys reach no other host.
        with httpx.Client(
            timeout=self._seconds,
            limits=httpx.Limits(max_connections=self.connections, max_keepalive_connections=self.connections),
        ) as client:
            yield partial(self._search, client)

    def why_all_empty(self) -> str:
        """Returns the message for when no query got a result."""
        return self._hidden(
            f"{self.name} gives no results for any query. Its index may be empty, or its body or hits "
            f"path wrong. A reply has the keys {_keys_in(self._filled_reply)}."
        )

    def _search(
        self, client: httpx.Client, query_id: str, text: str | None, vector: Array | None, k: int
    ) -> tuple[list[str], float]:
        values = {
            "query": text,
            "k": k,
            "vector": None if vector is None or "vector" not in self.needs else vector.tolist(),
        }
        retrying = Retrying(
            retry=retry_if_exception_type(_PassingFailure),
            stop=stop_after_attempt(_ATTEMPTS),
            wait=_wait,
            reraise=True,
        )
        try:
            reply, seconds = retrying(self._request, client, values)
            return self._ids_in(reply), seconds
        except _Failure as failure:
            raise InputError(
                self._hidden(f"{self.name} failed on the query {query_id!r}: {failure}")
            ) from None

    def _request(self, client: httpx.Client, values: Mapping[str, Any]) -> tuple[Any, float]:
        url = self._filled(self._url, values, in_address=True)
        body = None if self._body is None else self._filled_body(self._body, values)
        start = time.perf_counter()
        content = bytearray()
        try:
            with client.stream(
                "GET" if body is None else "POST", url, headers=self._headers, json=body
            ) as response:
                for part in response.iter_bytes():
                    content += part
                    if time.perf_counter() - start > self._seconds:  # httpx limits only each wait.
                        raise httpx.ReadTimeout("")
                    if len(content) > _MOST_REPLY_BYTES:
                        raise _Failure(
                            f"its reply is over {size_of(_MOST_REPLY_BYTES)}. Ask it for the ids alone."
                        )
        except httpx.TimeoutException:
            raise _PassingFailure(f"it gave no whole answer within {self._seconds:g} s.") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
            raise _PassingFailure(f"no connection ({error}).") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, TypeError) as error:
            raise _Failure(
                f"the request cannot be sent ({type(error).__name__}). Check the url, the headers and the "
                "body."
            ) from None
        seconds = time.perf_counter() - start
        if not response.is_success:
            said = shortened(" ".join(self._hidden(content.decode(errors="replace")).split()), 200)
            message = (
                f"status {response.status_code} {response.reason_phrase}. "
                f"{'Redirects are not followed: give the final url.' if response.is_redirect else said}"
            )
            if response.status_code in _MAY_PASS:
                raise _PassingFailure(message, response.headers.get("Retry-After", ""))
            raise _Failure(message)
        try:
            reply = json.loads(content)
        except (ValueError, RecursionError):
            raise _Failure(f"status {response.status_code}, but its reply is not JSON.") from None
        if _IS_PARTIAL.search(reply):
            raise _PassingFailure(
                f"status {response.status_code}, but it says that its results are not complete."
            )
        return reply, seconds

    def _ids_in(self, reply: Any) -> list[str]:
        try:
            hits = self._hits.search(reply)
        except ValueError:
            hits = None
        if not isinstance(hits, list) or not all(type(each) in (str, int) for each in hits):
            gives = "matches nothing" if hits is None else "gives no list of ids"
            raise _Failure(
                f"the hits path {self._hits.expression!r} {gives}. The reply has the keys {_keys_in(reply)}."
            )
        if not hits and (self._filled_reply is None or len(str(reply)) > len(str(self._filled_reply))):
            self._filled_reply = reply
        return list(map(str, hits))

    def _filled(self, template: str, values: Mapping[str, Any], *, in_address: bool = False) -> str:
        def value_of(match: re.Match[str]) -> str:
            if match[1]:
                # A variable at the start may hold the host or more. Later ones are values.
                return (
                    quote(self._environment[match[1]], safe="")
                    if in_address and "?" in template[: match.start()]
                    else self._environment[match[1]]
                )
            if match[2] not in values:
                return match[0]
            text = (
                values["query"]
                if match[2] == "query"
                else json.dumps(values[match[2]], separators=(",", ":"))
            )
            # Dots too, or the query ".." would climb the path.
            return quote(text, safe="").replace(".", "%2E") if in_address else str(text)

        return _PLACEHOLDER.sub(value_of, template)

    def _filled_body(self, part: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(part, dict):
            return {key: self._filled_body(value, values) for key, value in part.items()}
        if isinstance(part, list):
            return [self._filled_body(each, values) for each in part]
        if part in ("{k}", "{vector}"):
            return values[part[1:-1]]
        return self._filled(part, values) if isinstance(part, str) else part

    def _hidden(self, message: str) -> str:
        for secret in self._secrets:
            message = message.replace(secret, "…")
        return message


def _wait(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    return float(max(getattr(failure, "seconds", 0), _FIRST_WAIT * 3 ** (state.attempt_number - 1)))


def _read(path: Path) -> dict[str, Any]:
    try:
        spec = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise MissingFile(f"{path}: no such file.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as TOML: {error}.") from None
    if others := [key for key in spec if key not in _KEYS]:
        raise InputError(f"{path}: {unknown('key', others[0], _KEYS)}")
    for key in ("url", "hits"):
        if not isinstance(spec.get(key), str):
            raise InputError(f'{path} needs {key} = "…", above any [table].')
    if not isinstance(spec.get("headers", {}), dict):
        raise InputError(
            f'In {path}, headers must be a table, such as {{ Authorization = "Bearer ${{KEY}}" }}.'
        )
    if number(spec.get("timeout", _SECONDS), f"In {path}, timeout") <= 0:
        raise InputError(f"In {path}, timeout must be above 0 seconds.")
    connections = whole_number(spec.get("connections", _CONNECTIONS), f"In {path}, connections")
    refuse_past(_MOST_CONNECTIONS, connections, "connections", "An endpoint")
    return spec | {"connections": connections, "timeout": float(spec.get("timeout", _SECONDS))}


def _strings_in(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _strings_in(each)


def _keys_in(reply: Any) -> str:
    """Returns the paths to a reply's values, those within lists first, where the ids are likely to be."""

    def paths(part: Any, path: str, depth: int) -> Iterator[str]:
        if isinstance(part, dict) and part and depth:
            for key, value in islice(part.items(), 50):
                yield from paths(value, f"{path}.{key}" if path else key, depth - 1)
        elif isinstance(part, list) and depth:
            yield from paths(part[0] if part else None, f"{path}[]", depth - 1)
        else:
            yield path

    keys = [path for path in paths(reply, "", 6) if path]
    return listed(sorted(keys, key=lambda path: "[]" not in path), 15) or "none"
