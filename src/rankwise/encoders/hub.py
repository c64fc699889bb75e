"""Finds a pretrained model, in a folder or on the Hugging Face hub, without loading it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from rankwise.errors import InputError, needs_extra

_CONFIGURATIONS = ("config.json", "modules.json")
_REPLY_TIMEOUT_SECONDS = 10
_DOWNLOAD_LOCK_SECONDS = 600


@dataclass(frozen=True)
class Location:
    name: str
    """In full, as sentence-transformers takes it."""
    revision: str | None
    """The hub's commit."""
    identity: str
    """Changes whenever the model does."""
    folder: Path

    @property
    def dtype(self) -> str:
        """The type that the library computes in: the configuration's, or "auto" for that of the weights."""
        return self._setting("config.json", "dtype") or self._setting("config.json", "torch_dtype") or "auto"

    @property
    def saved_as(self) -> str:
        """The class of sentence-transformers that saved the model, if one did. It must be downloaded."""
        return self._setting("config_sentence_transformers.json", "model_type")

    def _setting(self, file: str, name: str) -> str:
        with suppress(OSError, ValueError, AttributeError):  # Loading says what is wrong with a file.
            return str(json.loads((self.folder / file).read_bytes()).get(name) or "")
        return ""


def locate(name: str, publisher: str) -> Location:
    """Returns where a model is, and its revision. One that was downloaded before needs no network.

    `publisher` is tried first for a name that has none, as sentence-transformers does.
    """
    if name and os.path.isdir(folder := Path(name).expanduser()):  # noqa: PTH112
        return _in_folder(folder.resolve())
    with needs_extra("models", "A pretrained model"):
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    places = list(product([name] if "/" in name else [f"{publisher}/{name}", name], _CONFIGURATIONS))
    try:
        for repository, file in places:
            if isinstance(path := try_to_load_from_cache(repository, file), str):
                return _on_hub(repository, path)
        for repository, file in places:
            with (
                suppress(errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError),
                hub_deadline(repository),
            ):
                return _on_hub(repository, hf_hub_download(repository, file))
    except errors.HFValidationError:
        pass
    except OSError as error:
        raise InputError(
            f"Cannot download the model {name!r}: the Hugging Face hub cannot be reached, or refuses it. "
            "Check the name, the network and HF_HUB_OFFLINE, or give a folder that holds the model."
        ) from error
    raise InputError(
        f"Unknown model {name!r}: it is neither a folder nor open to you on the Hugging Face hub. "
        "Check the name. For a private or gated model, run `hf auth login` first."
    )


@contextmanager
def hub_deadline(repository: str) -> Iterator[None]:
    """Puts a limit on the hub's waits that have none: for a reply, and for another process's download."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import WeakFileLock

    for lock in Path(constants.HF_HUB_CACHE, ".locks", f"models--{repository.replace('/', '--')}").glob(
        "*.lock"
    ):
        try:
            with WeakFileLock(lock, timeout=_DOWNLOAD_LOCK_SECONDS):
                pass
        except TimeoutError:
            raise InputError(
                f"Another process has been downloading {repository} for {_DOWNLOAD_LOCK_SECONDS} "
                "seconds. Run this again when that one has ended."
            ) from None
        except OSError:  # Nobody downloads into a read-only cache.
            break

    def limit(request: Any) -> None:
        given = request.extensions.get("timeout", {})
        stages = ("connect", "read", "write", "pool")
        request.extensions["timeout"] = {
            stage: given.get(stage) or _REPLY_TIMEOUT_SECONDS for stage in stages
        }

    hooks = get_session().event_hooks["request"]
    hooks.append(limit)
    try:
        yield
    finally:
        hooks.remove(limit)


def _on_hub(repository: str, file: str) -> Location:
    commit = Path(file).parent.name
    return Location(repository, commit, f"{repository}@{commit}", Path(file).parent)


def _in_folder(folder: Path) -> Location:
    if not any((folder / file).is_file() for file in _CONFIGURATIONS):
        raise InputError(f"{folder} holds no model: it has neither {' nor '.join(_CONFIGURATIONS)}.")
    files = {path: path.stat() for path in sorted(folder.rglob("*")) if path.is_file()}
    stamps = [(str(path), status.st_size, status.st_mtime_ns) for path, status in files.items()]
    return Location(str(folder), None, ascii(stamps), folder)
