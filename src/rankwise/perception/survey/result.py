"""What `survey` returns, and the page that it writes."""

import base64
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from rankwise.checks import number, whole_number
from rankwise.errors import Note
from rankwise.outputs import protect_inputs
from rankwise.perception.readers.tables import FIVE, GRADES, IMPAIRMENTS, Scale, parse_scale
from rankwise.reports.view import View
from rankwise.results import Result
from rankwise.storage import PathLike, write_text
from rankwise.wording import as_option, counted, listed

_PRESENTATIONS = 2
_SECONDS_TO_ANSWER = 2
_LONGEST_SESSION_MINUTES = 30
_COMMON_SCREEN = (1920, 1080)


@dataclass(frozen=True)
class SurveyImage:
    name: str
    width: int
    height: int
    png: bytes
    """Exactly the pixels that `quality` scores, without the metadata that a browser would act on."""


@dataclass(frozen=True)
class Procedure:
    exposure: float
    gap: float
    practice: int
    seed: int
    scale: Scale = field(repr=False)
    form: Literal["single", "double"] = field(repr=False)
    """Whether each image is shown alone, or after its reference."""

    @classmethod
    def checked(
        cls, exposure: object, gap: object, practice: object, seed: object, scale: object, double: bool
    ) -> Self:
        return cls(
            number(exposure, "exposure", least=0.01, most=600),
            number(gap, "gap", least=0, most=600),
            whole_number(practice, "practice", least=0),
            whole_number(seed, "seed", least=0),
            parse_scale(scale),
            "double" if double else "single",
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "form"} | {"scale": self.scale.name}

    def practice_images(self, n_images: int) -> list[int]:
        return list(np.random.default_rng(self.seed).permutation(n_images)[: self.practice].tolist())

    def minutes(self, n_images: int) -> int:
        trials = min(self.practice, n_images) + _PRESENTATIONS * n_images
        showings = 2 if self.form == "double" else 1
        return math.ceil(trials * (showings * (self.gap + self.exposure) + _SECONDS_TO_ANSWER) / 60)

    def notes_on(self, stimuli: Sequence[SurveyImage]) -> Iterator[Note]:
        if self.minutes(len(stimuli)) > _LONGEST_SESSION_MINUTES:
            message = (
                f"Observers tire after {_LONGEST_SESSION_MINUTES} minutes. Split the folder, shorten "
                f"{as_option('exposure')}, or let them take breaks: the page resumes where they left it."
            )
            yield Note("long_session", message)
        width, height = _COMMON_SCREEN
        if large := [image.name for image in stimuli if image.width > width or image.height > height]:
            message = (
                f"Images are never rescaled, so a screen of {width} × {height} shows only the middle of "
                f"{counted(len(large), 'image')}: {listed(large)}."
            )
            yield Note("large_images", message)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SurveyResult(Result):
    kind: ClassVar[str] = "survey"
    _stimuli: Sequence[SurveyImage]
    _references: Sequence[SurveyImage]
    _shown_first: Sequence[int]
    """For each stimulus, its reference's place among the stimuli and then the references; or empty."""
    _procedure: Procedure

    @property
    def names(self) -> list[str]:
        return [stimulus.name for stimulus in self._stimuli]

    def to_html(self, path: PathLike) -> None:
        """Writes the survey itself: one file that opens offline."""
        from rankwise.reports.html import template

        protect_inputs([path], self._input_paths())
        survey = {
            **self._procedure.settings,
            "form": self._procedure.form,
            "references": self._shown_first,
            "id": self._fingerprint(),
            "presentations": _PRESENTATIONS,
            "practice": self._procedure.practice_images(len(self._stimuli)),
            **self._fields(),
        }
        pictures = (base64.b64encode(image.png).decode() for image in self._images)
        grades = IMPAIRMENTS if self._references else GRADES
        page = template("survey.html", __package__).render(survey=survey, pictures=pictures, grades=grades)
        write_text(path, page)

    @property
    def _images(self) -> list[SurveyImage]:
        return [*self._stimuli, *self._references]

    def _fingerprint(self) -> str:
        """A hash that keeps surveys' answers apart, since local pages can share a browser's storage."""
        digest = hashlib.sha256(repr((self._procedure, self.names)).encode())
        # Left out for the plain form, whose pages from earlier releases must keep their stored answers.
        if self._references or self._procedure.scale != FIVE:
            digest.update(repr((self._procedure.scale.name, self._shown_first)).encode())
        for image in self._images:
            digest.update(image.png)
        return digest.hexdigest()[:12]

    def _fields(self) -> dict[str, Any]:
        return {
            "stimuli": [
                {"name": one.name, "width": one.width, "height": one.height} for one in self._stimuli
            ],
            "minutes": self._procedure.minutes(len(self._stimuli)),
        }

    def _view(self, full: bool) -> View:
        count = len(self._stimuli)
        page = self.settings["html"]
        megabytes = sum(len(image.png) for image in self._images) * 4 / 3e6
        how = "twice each, after their references" if self._references else "twice each"
        return View(
            title="Survey",
            verdict=[
                f"{page or 'The survey'} shows {counted(count, 'image')} {how}, and takes an observer "
                f"about {counted(self._procedure.minutes(count), 'minute')}.",
                f"Send the page ({max(megabytes, 0.1):.1f} MB) to 15 observers or more. Each saves a CSV "
                "file at the end: give them all to `rankwise ratings`.",
            ],
            subject=f"{counted(count, 'image')}: {listed([one.name for one in self._stimuli], 3)}",
        )
