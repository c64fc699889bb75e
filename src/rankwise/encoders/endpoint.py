"""A model behind OpenAI's protocol: its address, its key, and requests that go nowhere else."""

import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeGuard, TypeVar
from urllib.parse import unquote, urlsplit

from rankwise.checks import as_list
from rankwise.compute.deadline import started, within
from rankwise.errors import InputError, needs_extra
from rankwise.wording import as_option

_OPENAI_HOST = "api.openai.com"
_OPENAI_URL = f"https://{_OPENAI_HOST}/v1"
_REQUESTS_AT_ONCE = 4
_RETRIES = 8
_CONNECT_SECONDS = 10
_REPLY_SECONDS = 150
_DEADLINE_SECONDS = 300
# The client adds headers from its environment: an organisation, a project, and any in OPENAI_CUSTOM_HEADERS.
_HEADERS_KEPT = ("content-length", "transfer-encoding")
_TOO_LONG = re.compile(
    r"too (long|large|many tokens)|context (length|size|window)|max\w* (\w+ ){0,2}(length|tokens)"
    r"|(less|fewer|more|longer) than \d+ tokens|token limit",
    re.IGNORECASE,
)

Job = TypeVar("Job")
Value = TypeVar("Value")


class Refused(InputError):
    """The server does not take what this request holds. It may take a smaller one."""

    def __init__(self, message: str, is_too_long: bool = False) -> None:
        super().__init__(message)
        self.is_too_long = is_too_long


def is_hosted(model: object) -> TypeGuard[str]:
    return isinstance(model, str) and re.match(r"openai:|https?:/", model, re.IGNORECASE) is not None


@dataclass(frozen=True)
class ModelAddress:
    url: str
    """What stands before /embeddings or /chat/completions."""
    name: str

    @classmethod
    def parse(cls, text: str) -> "ModelAddress":
        """Returns the parts of `openai:NAME` or `URL#NAME`. No error repeats it, as it may hold a key."""
        if text.lower().startswith("openai:"):
            text = f"{_OPENAI_URL}#{text.partition(':')[2]}"
        forms = "Write a hosted model as http://localhost:11434/v1#NAME or openai:NAME."
        try:
            url = urlsplit(text.strip())
            is_readable = url.hostname and url.port != 0 and not re.search(r"[\s\\]", url.netloc + url.path)
        except ValueError:
            is_readable = False
        if not is_readable or "://" in url.fragment:
            raise InputError(f"A model's address is not understood. {forms}")
        if "@" in url.netloc + url.path or url.query or re.search(r"[?&]\w+=|@.*#", url.fragment):
            raise InputError(
                "A model's address takes no user, password or parameters. Put a key in an environment "
                f"variable, and name that with {as_option('key', 'HOST=VARIABLE')}."
            )
        if not (name := unquote(url.fragment).strip()):
            raise InputError(
                f"A model's address lacks the model's name. {forms} A model on the Hugging Face hub takes "
                "no address, only PUBLISHER/NAME."
            )
        path = re.sub(r"/(embeddings|chat/completions)$", "", url.path.rstrip("/"))
        return cls(f"{url.scheme}://{url.netloc.lower()}{path}", name)

    @property
    def host(self) -> str:
        """Returns the host, with its port if the address has one."""
        return urlsplit(self.url).netloc

    @property
    def is_openai(self) -> bool:
        return self.url.startswith("https:") and self.host.removesuffix(":443") == _OPENAI_HOST


class Endpoint:
    """Sends requests to one hosted model. Making one sends nothing, and threads may share it."""

    def __init__(self, address: str, keys: Any = None) -> None:
        """`keys` is the option `key`: HOST=VARIABLE, a list of those, or a dict."""
        self.address = ModelAddress.parse(address)
        self.name = self.address.name
        self._key = _key_for(self.address, key_variables(keys))
        self._has_answered = False
        with needs_extra("hosted", "A hosted model"):
            import httpx2
            import openai

        weakly = weakref.proxy(self)  # Or the client would keep this, and so its connections, alive.
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False,
            # A proxy could read plain HTTP, but only tunnels HTTPS.
            trust_env=self.address.url.startswith("https:"),
            event_hooks={
                "request": [partial(Endpoint._set_headers, weakly)],
                "response": [partial(Endpoint._inspect, weakly)],
            },
        )
        weakref.finalize(self, http_client.close)
        self._client = openai.OpenAI(
            base_url=self.address.url,
            api_key="set for each request",
            http_client=http_client,
            timeout=httpx2.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS),
        )

    def __str__(self) -> str:
        return f"{self.name} at {self.address.host}"

    def post(self, path: str, body: Mapping[str, object]) -> dict[str, Any]:
        """Returns the JSON reply to a request for this model, such as to "chat/completions".

        Every failure is an `InputError`, and a `Refused` if the fault may lie in the body.
        """
        import openai

        try:
            reply = within(_DEADLINE_SECONDS, lambda: self._send(path, {"model": self.name, **body}))
        except TimeoutError:
            self._client.close()  # Or its thread would go on trying.
            raise InputError(f"The model {self} gave no answer within {_DEADLINE_SECONDS} seconds.") from None
        except openai.APIStatusError as error:
            raise self._error_for(error.response) from None
        except openai.APIConnectionError as error:
            raise InputError(
                f"Cannot reach the model {self}: {self._printable(error.__cause__ or error)}. Check the "
                "address, and that the server runs."
            ) from None
        except (openai.OpenAIError, ValueError):
            reply = None
        if not isinstance(reply, dict):
            raise self.bad_reply("is no JSON object")
        if reply.get("error"):
            raise InputError(f"The model {self} failed: {self._reason(reply)}.")
        return reply

    def bad_reply(self, fault: str) -> InputError:
        """Returns the error for a reply that breaks the protocol. `fault` completes "its reply …"."""
        return InputError(
            f"The model {self} does not follow OpenAI's protocol: its reply {fault}. Check the address, "
            "which mostly ends in /v1."
        )

    def _send(self, path: str, body: dict[str, object]) -> object:
        import openai

        def send(retries: int) -> object:
            return self._client.post(path, cast_to=object, body=body, options={"max_retries": retries})

        # A server that has never answered is more likely mistyped than restarting, so it gets one retry.
        if not self._has_answered:
            try:
                return send(1)
            except (openai.RateLimitError, openai.InternalServerError, openai.APIConnectionError):
                if not self._has_answered:
                    raise
        return send(_RETRIES)

    def _set_headers(self, request: Any) -> None:
        if not self.address.is_openai:
            for name in [name for name in request.headers if name.lower() not in _HEADERS_KEPT]:
                del request.headers[name]
            json = "application/json"
            request.headers.update({"Accept": json, "Content-Type": json, "User-Agent": "rankwise"})
        request.headers["Host"] = request.url.netloc.decode()
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _inspect(self, response: Any) -> None:
        self._has_answered = True
        if response.status_code in (429, 500):
            response.read()
            # Waiting helps with neither an empty account nor a long text, for which llama.cpp gives 500.
            if "insufficient_quota" in response.text or _is_too_long(response):
                response.headers["x-should-retry"] = "false"

    def _error_for(self, response: Any) -> InputError:
        status = response.status_code
        if status < 400:
            return InputError(
                f"The server of {self} redirects to {self._printable(_place(response))}. No redirect is "
                "followed, since it would take your texts along. If you trust that address, give it."
            )
        if status in (401, 403):  # Such a reply may quote part of the key.
            option = as_option("key", f"{self.address.host}=VARIABLE")
            if self._key:
                return InputError(f"The model {self} refuses the key (HTTP {status}). Check it.")
            return InputError(f"The model {self} needs a key (HTTP {status}). Name its variable: {option}.")
        try:
            reason = self._reason(response.json())
        except ValueError:
            reason = self._printable(response.text)
        said = f"HTTP {status}: {reason}" if reason else f"HTTP {status}"
        if status in (404, 405):
            return InputError(
                f"Unknown model {self} ({said}). Check the name, and the address, which mostly ends in /v1."
            )
        if status in (400, 413, 422) or _is_too_long(response):
            return Refused(f"The model {self} refuses the request ({said}).", _is_too_long(response))
        if status == 429:
            return InputError(f"The model {self} is past its rate limit or quota ({said}). Try again later.")
        return InputError(f"The model {self} failed ({said}).")

    def _reason(self, reply: object) -> str:
        for field in ("error", "message", "detail"):
            if isinstance(reply, dict) and reply.get(field):
                reply = reply[field]
        return self._printable(reply)

    def _printable(self, text: object) -> str:
        """Returns a server's words on one short line, without the key or control characters."""
        safe = str(text).replace(self._key, "…") if self._key else str(text)
        return " ".join("".join(c if c.isprintable() else " " for c in safe[:300]).split()).rstrip(".")


def _is_too_long(response: Any) -> bool:
    status = response.status_code
    return bool(status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(response.text)))


def _place(response: Any) -> str:
    """Returns where a redirect leads, without its user and parameters."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", response.headers.get("location", "")) or "another address"


def key_variables(keys: Any) -> dict[str, str]:
    """Returns each host's environment variable, from the option `key`.

    A name that is not set may be a key itself, which a report would show in its command line. So it is
    refused even for a host that is not used, and not repeated.
    """
    pairs = [str(one).partition("=")[::2] for one in as_list(keys)]
    variables = {}
    for host, variable in keys.items() if isinstance(keys, Mapping) else pairs:
        if not (host and isinstance(variable, str) and variable in os.environ):
            raise InputError(
                f"{as_option('key', 'HOST=VARIABLE')} takes a host and the name of an environment variable "
                "that is set, not the key itself."
            )
        variables[str(host).lower().split("://")[-1].partition("/")[0]] = variable
    return variables


def _key_for(address: ModelAddress, variables: Mapping[str, str]) -> str | None:
    option = as_option("key", "HOST=VARIABLE")
    bare = re.sub(r":\d+$", "", address.host)
    port = urlsplit(address.url).port or (443 if address.url.startswith("https:") else 80)
    variable = variables.get(f"{bare}:{port}") or variables.get(bare)
    if variable is None:
        if not address.is_openai:
            return None
        if not f"{os.environ.get('OPENAI_BASE_URL') or _OPENAI_URL}/".startswith(f"https://{_OPENAI_HOST}/"):
            raise InputError(
                "OPENAI_BASE_URL names another server, so OPENAI_API_KEY may not be meant for OpenAI. For "
                f"that server, give the model as URL#NAME, with {option}. For OpenAI, unset OPENAI_BASE_URL."
            )
        variable = "OPENAI_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"{variable} is not set, or is empty.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has.")
    return key


def concurrently(call: Callable[[Job], Value], jobs: Iterable[Job]) -> Iterator[Value]:
    """Yields each job's value as it comes, running a few at once.

    After a failure no job starts. Those under way are paid for, so their values come before the error.
    """
    waiting = iter(jobs)
    running: set[Future[Value]] = set()
    failure: BaseException | None = None
    while True:
        for job in islice(waiting, 0 if failure else _REQUESTS_AT_ONCE - len(running)):
            running.add(started(partial(call, job)))
        if not running:
            break
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            if error := future.exception():
                failure = failure or error
            else:
                yield future.result()
    if failure:
        raise failure
