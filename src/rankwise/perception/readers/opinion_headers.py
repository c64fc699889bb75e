"""What a header says about its column, in tables of ratings and of scores."""

import re
from collections.abc import Sequence

from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError
from rankwise.wording import listed

# The first word of each is the one that we write, and wins over the others.
OBSERVER = (
    *("observer", "subject", "rater", "viewer", "participant", "user", "worker", "assessor", "annotator"),
    *("judge", "evaluator", "respondent", "person"),
)
STIMULUS = (
    *("stimulus", "stimuli", "image", "img", "picture", "photo", "video", "clip", "sequence", "pvs"),
    *("file", "path", "item", "asset", "sample", "distorted", "dist", "dist_img", "distorted_image"),
)
SCORE = (
    *("score", "rating", "vote", "grade", "opinion", "opinion_score"),
    *("response", "answer", "acr", "quality"),
)
REFERENCE = ("reference", "ref", "hidden_reference", "ref_img", "reference_image", "source", "src", "content")

_SPREADS = {"ci", "ci95", "95ci", "std", "stdev", "stddev", "sd", "sem", "stderr", "var", "variance"}
_STATISTICS = _SPREADS | {"mos", "dmos", "mean", "average", "avg", "median", "sum", "total", "count"}
_OF_OPINIONS = _SPREADS | {
    *("mos", "dmos", "smos", "zmos", "sos", "opinion", "opinions", "subjective", "zscore", "confidence"),
    *("rating", "ratings", "vote", "votes", "grade", "bt500", "p913", "p910", "p910e"),
}
_BESIDE_OPINIONS = {"n", "num", "se", "low", "high", "lower", "upper", "margin", "interval", "bias_removed"}
_COUNT = re.compile(rf"(n|num|number_of)_?({'|'.join(OBSERVER)})s")
_NUMBERED_OBSERVER = re.compile(rf"(obs|subj|{'|'.join(OBSERVER)})_?\d+")
_NUMBERED_RATING = re.compile(r"(rating|vote|opinion)_?\d+")
_SERIAL = re.compile(r"no|nr|#|number|(.*_)?(id|ids|index|idx)")


def find_role(table: InputTable, words: Sequence[str], given: str | None, option: str) -> int | None:
    """The position of the `given` column, or else of the one whose header is among `words`; or None."""
    if given is not None:
        return table.column(str(given))
    columns = [column for column, name in enumerate(table.header) if without_suffix(name) in words]
    columns = [column for column in columns if names.plain(table.header[column]) == words[0]] or columns
    if len(columns) > 1:
        raise InputError(
            f"{table.source}: each of the columns {listed([table.header[column] for column in columns])} "
            f"could be the {words[0]}. Name one with {option}, or rename the others."
        )
    return columns[0] if columns else None


def split_at_commas(given: Sequence[str], tables: Sequence[InputTable]) -> list[str]:
    """The names of columns, with "psnr,ssim" split in two unless it is itself a header."""
    columns = []
    for text in given:
        is_header = any(table.find(text) is not None for table in tables)
        columns += [text] if is_header else [part.strip() for part in text.split(",") if part.strip()]
    return columns


def find_reference(table: InputTable) -> int | None:
    """The column that says what each stimulus was made from."""
    headers = [without_suffix(name) for name in table.header]
    return next((headers.index(word) for word in REFERENCE if word in headers), None)


def without_suffix(name: str) -> str:
    """The header in snake case without an ending such as id or name: "Video Name" gives "video"."""
    return re.sub(r"(?<=.)_?(id|name|file_?name|file|path|code|number|no)$", "", names.plain(name))


def is_statistic(name: str) -> bool:
    """Whether it can only be a summary, as "Mean score" and "95% CI" are, and "mean_filter" is not."""
    words = [word for word in _words(name) if word not in ("95", "score", "rating", "opinion", "dev", "of")]
    return words == ["standard", "deviation"] or (bool(words) and set(words) <= _STATISTICS)


def is_made_from_opinions(name: str) -> bool:
    """Whether it heads one observer's ratings, or the mean, spread, interval or number of them all."""
    word = names.plain(name)
    if word in _BESIDE_OPINIONS or _COUNT.fullmatch(word) or _OF_OPINIONS.intersection(_words(name)):
        return True
    return is_statistic(name) or is_observers_column(name)


def is_observers_column(name: str) -> bool:
    return is_numbered_observer(name) or bool(_NUMBERED_RATING.fullmatch(names.plain(name)))


def is_numbered_observer(name: str) -> bool:
    """Whether it is like "user3" or "Observer 12". Not "s1", which may as well be a stimulus."""
    return bool(_NUMBERED_OBSERVER.fullmatch(names.plain(name)))


def is_serial(name: str) -> bool:
    """Whether the header names an index, an id or a running number."""
    return names.is_index(name) or bool(_SERIAL.fullmatch(names.plain(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())
