"""The addresses of vector stores, and how their passwords are kept out of everything that is shown."""

import os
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
    "milvus": "milvus",
}
HIDDEN = "<address not shown>"
NOT_UNDERSTOOD = (
    "The address is not understood, and is not repeated here since it may hold a password. Write "
    "postgresql://user@host/db#table, faiss:FILE, lancedb:FOLDER#table, or chroma:, qdrant: or milvus: with "
    "a folder or a URL and #collection. In a password, write @ as %40, / as %2F, & as %26, # as %23 and % as "
    "%25."
)

# SQLAlchemy's addresses name a driver too: postgresql+psycopg://
_SCHEME = re.compile(rf"({'|'.join(ENGINE_OF_SCHEME)})(?:\+\w+)?:", re.IGNORECASE)
_HOST = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d*)?"
# Only what can be read in one way. A stray @, / or # may be part of a password, whose tail would be shown.
_URL = re.compile(
    rf"""(?P<start>(?:[\w+-]+[:=])*//)
    (?:(?P<user>[^:@/?\#\[]*) (?::(?P<password>(?!\d+[?\#])(?![^@]*\?\w+=)[^@/]*))? @)?
    (?P<place>{_HOST}(?:,{_HOST})* (?:/[^?\#@;=]*)?)
    (?:\?(?P<query>(?:\w+=[^&]*?(?:&|(?=\#[^\#&]*\Z)|\Z))*))?
    (?P<table>\#(?!.*@.*[/:\#]).*)?""",
    re.VERBOSE | re.DOTALL,
)
_SHOWN_PARAMETERS = re.compile(
    r"(host|hostaddr|port|dbname|user|service|passfile|options|application_name|connect_timeout"
    r"|ssl(mode|cert|key|rootcert)|channel_binding|target_session_attrs)="
)
"""Any other may be a secret, or the tail of one that holds an &."""
_KEY_PARAMETER = re.compile(r"(?:^|&)(?:password|api[_-]?key|token)=([^&]*)", re.IGNORECASE)
_NAMED_SECRET = r"(?:(?:password|passwd|\bpwd)\s*|[?&;][\w-]*(?:key|token|secret))="
# Behind the @ of a candidate's name, such as minilm:cosine@int8, stands a step and not a host.
_STEP = (
    r"(?:unit|center|zscore|dims|pca|float16|int8|binary|bits|weights|rescore|(?:faiss|qdrant|pgvector)(?=\())"
    r"(?![\w.:/#-])"
)
_SECRET = re.compile(
    rf"""{_NAMED_SECRET} | \w\w:/[^:]*:.*@ | ://[^/]*:(?!\d*(?:[/?\#,]|\Z))[^/\]]*(?:/|\Z)
    | (?:^|[/=])[\w.%+-]{{2,}}:(?![/\\]).*@(?!{_STEP})""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_SECRET_IN_TEXT = re.compile(
    r"""((?:password|passwd|\bpwd)\s*=\s*)(?:'(?:\\.|[^'])*'|"[^"]*"|\{[^}]*\}|[^;\n]*;|\S+)""", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"(\w\w://?[^\s:/@]*):(?!\d+\b)[^@/\n]*(?=@[^@\s]*(?:\s|$))")
_WORD = re.compile(r"""[^\s'"`(]\S*[^\s'"`).,:;]""")


def is_address(source: object) -> TypeGuard[str]:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def may_hold_secret(value: str) -> bool:
    """Returns whether the value looks like an address with a password or a key, and is no file's name."""
    rest = value[scheme.end() :] if (scheme := _SCHEME.match(value)) else value
    if scheme and ENGINE_OF_SCHEME[scheme[1].lower()] == "pgvector":
        return True
    if not _SECRET.search(rest):
        return False
    names = rest, rest.partition("#")[0], rest.rpartition(":")[0]  # As in "vectors.npz:key".
    return not any(os.path.exists(name) for name in names)  # noqa: PTH110  Path's raises for a long name.


def without_secrets(value: str) -> str:
    """Returns the value without its URL's password or key, or `HIDDEN` if the URL is ambiguous."""
    if not (may_hold_secret(value) or (is_address(value) and "://" in value)):
        return value
    if not (url := _URL.fullmatch(value)):
        return HIDDEN
    # Only PostgreSQL has users. Elsewhere a key may stand in their place.
    user = f"{url['user']}@" if url["user"] and "postgres" in url["start"].lower() else ""
    query = "&".join(filter(_SHOWN_PARAMETERS.match, (url["query"] or "").split("&")))
    shown = f"{url['start']}{user}{url['place']}{query and '?'}{query}{url['table'] or ''}"
    return HIDDEN if re.search(_NAMED_SECRET, shown, re.IGNORECASE) else shown


def text_without_secrets(text: str) -> str:
    """Returns the message without the passwords and keys of the addresses in it."""
    # First what may hold spaces, and then word by word.
    text = _PASSWORD_IN_URL.sub(r"\1", _SECRET_IN_TEXT.sub(r"\1…", text))
    return _WORD.sub(lambda word: without_secrets(word[0]), text)


@dataclass(frozen=True)
class Address:
    shown: str
    """As it was given, without its secrets."""
    engine: str
    location: str
    """What stands between the scheme's colon and the #, without its secrets."""
    table: str | None
    url: str = field(default="", repr=False)
    """The location with its secrets."""
    key: str | None = field(default=None, repr=False)
    """The password, or the key of an engine that takes only that."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Returns the address's parts. An ambiguous one has `HIDDEN` as `shown`, and no location."""
        scheme = _SCHEME.match(text)
        shown = without_secrets(text)
        assert scheme
        engine = ENGINE_OF_SCHEME[scheme[1].lower()]
        if shown == HIDDEN:
            return cls(shown, engine, "", None)
        location, _, table = shown[scheme.end() :].partition("#")
        if not (url := _URL.fullmatch(text)):
            return cls(shown, engine, location, table or None)
        keys = [url["password"], *_KEY_PARAMETER.findall(url["query"] or "")]
        key = next((unquote(each) for each in keys if each), None)
        whole = text[scheme.end() :].removesuffix(url["table"] or "")
        return cls(shown, engine, location, table or None, whole, key)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location
