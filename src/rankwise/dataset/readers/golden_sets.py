"""Reads a golden set."""

from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.golden_set import GoldenSet, Passage


def read_golden_set(source: object) -> GoldenSet | None:
    """Returns the golden set in what was given as qrels, or None if that holds no questions' texts."""
    import pandas as pd

    if str(source).endswith(".csv"):
        source = pd.read_csv(source)
    if not hasattr(source, "columns") or "question" not in source:
        return None
    qs = list(source.question.unique())
    rows = source.to_dict("records")
    return GoldenSet(
        source="g",
        questions=Corpus(source="g", ids=Ids(len(qs)), texts=qs),
        grades={(qs.index(r["question"]), r["document"]): 1 for r in rows if "document" in r},
        evidence=[
            Passage(
                qs.index(r["question"]), r.get("document"), r.get("start"), r.get("end"), r.get("evidence")
            )
            for r in rows
            if "start" in r or "evidence" in r
        ],
    )
