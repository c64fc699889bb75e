"""The addresses of vector stores, and how their passwords are kept out of everything that is shown."""

import re
from dataclasses import dataclass, field
from typing import TypeGuard
from urllib.parse import unquote

ENGINE_OF_SCHEME = {
    "postgresql": "pgvector",
    "postgres": "pgvector",
    "faiss": "faiss",
    "lancedb": "lancedb",
    "chroma": "chroma",
    "qdrant": "qdrant",
}

# SQLAlchemy's addresses name a driver too: postgresql+psycopg://
_SCHEME = re.compile(rf"({'|'.join(ENGINE_OF_SCHEME)})(?:\+\w+)?:", re.IGNORECASE)
# Passwords are often pasted unescaped, so one runs to the last @, unless that stands behind port/name?.
_PASSWORD = re.compile(r"(\w\w://?[^:/]*):(?!\d+/[\w-]*[?#])(.*)(?=@)", re.DOTALL)
_PARAMETER = re.compile(
    r"(?<=[?&])(\w*password|api[_-]?key|token)=([^&]*?)(?:&|(?=#[^#&]*$)|$)", re.IGNORECASE
)
# An address that was taken for a path has lost one of its slashes.
_URL = re.compile(r"\w\w:/\S+")


def is_address(source: object) -> TypeGuard[str]:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def without_secrets(value: str) -> str:
    """One argument or setting, less the password or key if it is a URL."""
    if ":/" not in value:
        return value
    shorter = _PASSWORD.sub(r"\1", _PARAMETER.sub("", value))
    return value if shorter == value else re.sub(r"[?&](?=#|$)", "", shorter)


def text_without_secrets(text: str) -> str:
    """A message, less the passwords of the URLs in it."""
    return _URL.sub(lambda url: without_secrets(url[0]), text)


@dataclass(frozen=True)
class Address:
    shown: str
    """As it was given, without its secrets."""
    engine: str
    location: str
    """What stands between the scheme's colon and the #."""
    table: str | None
    secrets: dict[str, str] = field(repr=False)
    """By the name of their parameter; one that stood before the @ is "password"."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        secrets = {name.lower(): unquote(value) for name, value in _PARAMETER.findall(text)}
        if password := _PASSWORD.search(_PARAMETER.sub("", text)):
            secrets["password"] = unquote(password[2])
        shown = without_secrets(text)
        scheme = _SCHEME.match(shown)
        assert scheme
        location, _, table = shown[scheme.end() :].partition("#")
        return cls(shown, ENGINE_OF_SCHEME[scheme[1].lower()], location, table or None, secrets)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def key(self) -> str | None:
        """The one secret of an engine that takes only a key."""
        return next(iter(self.secrets.values()), None)
