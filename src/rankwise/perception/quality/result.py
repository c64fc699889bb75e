"""What `quality` returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.pixels import as_rgb, for_screen, shrunk, strips
from rankwise.perception.quality.pair_scores import ScoredPair, read_pair
from rankwise.reports.tables import Cell, Table
from rankwise.reports.view import Axes, Block, Card, Gallery, Heatmap, Plot, Section, Series, Text, View
from rankwise.results import Result
from rankwise.wording import counted, listed

CONVENTIONS = {
    "mse": "MSE, SNR and PSNR are over all pixels and channels.",
    "ssim": (
        "SSIM and MS-SSIM (five scales) are on grey, with an 11 × 11 Gaussian window of σ 1.5, "
        "and no downsampling beforehand."
    ),
    "reading": "EXIF rotation is applied, alpha is composited on white, and colour profiles are ignored.",
}
_TITLES = {"psnr": "PSNR", "ssim": "SSIM", "ms_ssim": "MS-SSIM", "predicted": "predicted opinion"}
_FORMATS = {"mse": ".6g", "snr": ".2f", "psnr": ".2f", "predicted": ".2f", "peak": "g"}
_MOST_ON_TERMINAL = 30
_MOST_DISCORDANT_ON_TERMINAL = 5
_MOST_PICTURED = 12


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QualityResult(Result):
    kind: ClassVar[str] = "quality"
    scores: Mapping[str, Floats]
    """mse, snr, psnr, ssim, ms_ssim, and predicted where there is a model: one value for each name."""
    degrees: Floats
    """The equivalence degrees between `scores`, in their order."""
    _images: Sequence[ScoredPair]
    _discordant: Sequence[tuple[int, int]]

    @property
    def names(self) -> list[str]:
        return [image.pair.name for image in self._images]

    @property
    def tables(self) -> dict[str, Table]:
        # Not through the full view, which reads images.
        tables = self._scores_table(full=True), self._degree_table(), self._discordant_table(None)
        return {table.name: table for table in tables}

    def plot_degrees(self, ax: Axes | None = None) -> Axes:
        """The heat map of equivalence degrees between the scores."""
        return self._draw(self._degree_map(), ax)

    def plot_psnr_ssim(self, ax: Axes | None = None) -> Axes:
        """Each image's SSIM against its PSNR."""
        return self._draw(self._scatter(), ax)

    def _fields(self) -> dict[str, Any]:
        table = self._scores_table(full=True)
        names = self.names
        peaks = {image.peak for image in self._images}
        return {
            "images": [dict(zip(table.columns, row, strict=True)) for row in table.rows],
            "peak": peaks.pop() if len(peaks) == 1 else None,
            "conventions": CONVENTIONS,
            "scores": list(self.scores),
            "degree": self.degrees,
            "disagreements": [
                {"psnr_prefers": names[i], "ssim_prefers": names[j]} for i, j in self._discordant
            ],
        }

    def _view(self, full: bool) -> View:
        table = self._scores_table(full)
        sections = [Section("Objective scores", [table, Text(" ".join(CONVENTIONS.values()))])]
        if agreement := self._agreement(full):
            sections.append(Section("Agreement between the scores", agreement))
        if full:
            sections.append(Section("Pairs and their errors", self._galleries()))
        references = counted(len({image.pair.reference_name for image in self._images}), "reference")
        depths = listed(sorted({image.depth for image in self._images}))
        return View(
            title="Image quality",
            subject=f"{counted(len(self._images), 'image')} against {references}, {depths}",
            verdict=self._verdict(),
            sections=sections,
        )

    def _verdict(self) -> list[str]:
        names = self.names
        identical = self.scores["mse"] == 0
        peaks = listed([f"{peak:g}" for peak in sorted({image.peak for image in self._images})])
        if identical.all():
            who = names[0] if len(names) == 1 else f"Each of the {len(names):,} images"
            return [f"{who} is identical to its reference: PSNR is infinite (peak {peaks})."]
        if len(names) == 1:
            return [f"{names[0]} has {_in_words(self._scores_of(0))} (peak {peaks})."]
        means = {name: _mean(values[~identical]) for name, values in self.scores.items()}
        level = f"The images average {_in_words(means)} (peak {peaks})."
        if identical.any():
            level += f" That leaves out {counted(int(identical.sum()), 'image')} identical to the reference."
        worst = self._worst_first()[0]
        return [
            f"{level} The worst by {_TITLES[self._ranking_score]} is {names[worst]}.",
            *self._order_verdict(),
        ]

    def _order_verdict(self) -> list[str]:
        order = list(self.scores)
        degree = self.degrees[order.index("psnr"), order.index("ssim")]
        if math.isnan(degree):
            return []
        if not self._discordant:
            return [f"PSNR and SSIM never put two of these images in opposite orders (degree {degree:.2f})."]
        first, second = (self._images[image].pair.name for image in self._discordant[0])
        return [
            f"PSNR and SSIM do not order the images alike (degree {min(degree, 0.99):.2f}, where 1 is the "
            f"same order): PSNR prefers {first} to {second}, and SSIM the reverse."
        ]

    @property
    def _ranking_score(self) -> str:
        return "psnr" if np.isnan(self.scores["ssim"]).any() else "ssim"

    def _worst_first(self) -> list[int]:
        return list(np.argsort(self.scores[self._ranking_score], kind="stable").tolist())

    def _scores_of(self, image: int) -> dict[str, float]:
        return {name: float(values[image]) for name, values in self.scores.items()}

    def _scores_table(self, full: bool) -> Table:
        columns = ["name", *self.scores, "peak", "reference"]
        caption = ""
        rows: list[list[Cell]] = [
            [image.pair.name, *self._scores_of(place).values(), image.peak, image.pair.reference_name]
            for place, image in enumerate(self._images)
        ]
        if not full:
            columns = columns[:-2]
            rows = [row[:-2] for row in rows]
        if not full and len(rows) > _MOST_ON_TERMINAL:
            rows = [rows[image] for image in self._worst_first()[:_MOST_ON_TERMINAL]]
            caption = (
                f"The {len(rows)} worst by {_TITLES[self._ranking_score]}. --format csv and --json give all."
            )
        return Table(
            name="images", title="Each image", columns=columns, rows=rows, formats=_FORMATS, caption=caption
        )

    def _agreement(self, full: bool) -> list[Block]:
        if len(self._images) < 2:
            return []
        blocks: list[Block] = [self._degree_map() if full else self._degree_table()]
        if full and len(self._scatter_points()):
            blocks.append(self._scatter())
        if self._discordant:
            blocks.append(self._discordant_table(None if full else _MOST_DISCORDANT_ON_TERMINAL))
        return blocks

    def _degree_table(self) -> Table:
        return Table(
            name="degrees",
            title="Equivalence degrees",
            columns=["score", *self.scores],
            rows=[(name, *row) for name, row in zip(self.scores, self.degrees.tolist(), strict=True)],
            formats=dict.fromkeys(self.scores, ".2f"),
        )

    def _discordant_table(self, most: int | None) -> Table:
        names = self.names
        psnr = self.scores["psnr"]
        ssim = self.scores["ssim"]
        return Table(
            name="disagreements",
            title="Where PSNR and SSIM disagree most",
            columns=["PSNR prefers", "PSNR gap", "SSIM prefers", "SSIM gap"],
            rows=[
                (names[i], psnr[i] - psnr[j], names[j], ssim[j] - ssim[i]) for i, j in self._discordant[:most]
            ],
            formats={"PSNR gap": ".2f"},
        )

    def _degree_map(self) -> Heatmap:
        return Heatmap(
            name="degrees",
            title="Equivalence degrees between the scores",
            caption="1 is the same order, 0.5 an unrelated one and 0 the reverse. A lower MSE is better.",
            values=self.degrees,
            row_labels=list(self.scores),
            column_labels=list(self.scores),
        )

    def _scatter_points(self) -> Floats:
        points = np.column_stack([self.scores["psnr"], self.scores["ssim"]])
        return points[np.isfinite(points).all(axis=1)]

    def _scatter(self) -> Plot:
        psnr, ssim = self._scatter_points().T
        return Plot(
            name="psnr_ssim",
            title="SSIM against PSNR",
            caption="A point for each image. Where the scores agree, the points rise to the right.",
            series=[Series(label="images", x=psnr, y=ssim, style="points")],
            x_label="PSNR (dB)",
            y_label="SSIM",
        )

    def _galleries(self) -> list[Block]:
        shown = list(range(len(self._images)))
        text = EXPLANATION
        if len(shown) > _MOST_PICTURED:
            disputed = [image for two in self._discordant[:3] for image in two]
            shown = list(dict.fromkeys(disputed + self._worst_first()))[:_MOST_PICTURED]
            first = "those on which PSNR and SSIM disagree most, then " if disputed else ""
            text = (
                f"To keep this page small, it shows {len(shown)} of the {len(self._images):,} pairs: "
                f"{first}the worst by {_TITLES[self._ranking_score]}. {text}"
            )
        pairs = (pair_gallery(self._images[i], _in_words(self._scores_of(i))) for i in shown)
        return [Text(text), *pairs]


def _mean(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _in_words(scores: Mapping[str, float]) -> str:
    """The scores as a phrase: "PSNR 21.11 dB, SSIM 0.6993 and MS-SSIM 0.6700"."""
    return listed(
        [
            f"{title} {scores[name]:{_FORMATS.get(name, '.4f')}}{' dB' if name == 'psnr' else ''}"
            for name, title in _TITLES.items()
            if not math.isnan(scores.get(name, math.nan))
        ]
    )


_SIDE = 360
_BRIGHTEST_ERROR = 0.25
"""As a share of the peak. One scale for all pairs lets their maps be compared."""
# From black through purple and orange to pale yellow: always lighter, so it reads without colour too.
_RAMP = np.array([(0, 0, 0), (85, 15, 110), (190, 55, 85), (250, 140, 10), (255, 255, 190)])

EXPLANATION = (
    "An error map is black where the images agree, and pale yellow where they differ by "
    f"{_BRIGHTEST_ERROR:.0%} of the peak or more; small errors are brightened by a square root. "
    "The pictures are shrunk and compressed for this page, so judge fine detail on the files."
)


def pair_gallery(image: ScoredPair, caption: str) -> Gallery:
    """The two images and their error map. Files are read again, since a result holds only their paths."""
    reference, distorted = (picture.pixels for picture in read_pair(image.pair))
    cards = [
        Card(label=label, picture=shrunk(for_screen(pixels, image.peak), _SIDE))
        for label, pixels in (("Reference", reference), ("Distorted", distorted))
    ]
    cards.append(Card(label="Error", picture=error_map(reference, distorted, image.peak)))
    return Gallery(title=image.pair.name, cards=cards, caption=caption)


def error_map(reference: Array, distorted: Array, peak: float) -> Array:
    """A small RGB map of the differences, taken before shrinking, which would average noise away."""
    a = as_rgb(reference)
    b = as_rgb(distorted)
    levels = np.empty(a.shape[:2], np.uint8)
    for rows in strips(len(a)):
        error = np.sqrt(np.square(np.subtract(a[rows], b[rows], dtype=np.float64)).mean(axis=2))
        levels[rows] = np.rint(255 * np.sqrt(np.minimum(error / (_BRIGHTEST_ERROR * peak), 1)))
    stops = np.linspace(0, 255, len(_RAMP))
    small = shrunk(levels, _SIDE)
    return np.dstack([np.interp(small, stops, channel) for channel in _RAMP.T]).astype(np.uint8)
