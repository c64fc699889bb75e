"""Judgments of long documents show which document a search finds, and not which passage of it."""

from dataclasses import replace

from rankwise.data.collection import Corpus
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.recommendation import Recommendation
from rankwise.wording import as_option

# The context of evidence@4000. A shorter document is read whole, whichever of its chunks found it.
_LONGEST_READ_WHOLE = 4000


def doubt_about_chunk_size(experiment: Experiment) -> str:
    """Returns why grades of documents cannot choose among the candidates' chunkings, or "" if they can."""
    chunkings = {
        each.candidate.chunking and each.candidate.chunking[1:]
        for each in experiment.systems
        if each.answered is None and not each.candidate.is_random
    }
    documents = experiment.dataset.texts.texts
    if len(chunkings) < 2 or not isinstance(documents, Corpus):
        return ""
    length = sum(map(len, documents.texts)) / len(documents)
    if length <= _LONGEST_READ_WHOLE:
        return ""
    return (
        "Judgments of whole documents cannot tell which chunk size finds the best passages, since these "
        f"documents have {length:,.0f} characters on average. For that, give `rankwise compare` a "
        f"spreadsheet as {as_option('qrels')}, with the columns `question` and `evidence`: the passage that "
        "answers it."
    )


def for_documents_only(choice: Recommendation, experiment: Experiment) -> Recommendation:
    """Returns the choice, which opens with that doubt and is not `shown` if the doubt applies."""
    if not (doubt := doubt_about_chunk_size(experiment)):
        return choice
    scope = "What follows is about finding documents alone."
    if choice.shown:
        scope = f"For finding documents alone, {choice.measure} is the choice."
    return replace(choice, reason=f"{doubt} {scope} {choice.reason}", shown=False)
