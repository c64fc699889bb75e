import pytest

import rankwise as rw

QUESTIONS = [f"the needle{at}" for at in range(400)]
GOLDEN = [{"question": text, "document": f"d{at % 8}"} for at, text in enumerate(QUESTIONS)]


def documents(n_fillers):
    """Each question's word stands in one document, so every chunk size finds that one first."""
    return {
        f"d{at}": " ".join(
            f"Here is {word}. " + "Filler goes here. " * n_fillers for word in QUESTIONS[at::8]
        )
        for at in range(8)
    }


def choice_of(command, n_fillers=10, **options):
    return command(documents(n_fillers), **{"bm25": True, "chunk": [100, 2000], **options}).recommendation


@pytest.mark.parametrize("command", [rw.compare, rw.evaluate])
def test_judgments_of_long_documents_choose_no_chunk_size(command):
    result = command(documents(10), bm25=True, chunk=[100, 2000], qrels=GOLDEN)
    choice = result.recommendation
    assert "← take" not in repr(result)
    assert (choice.measure, choice.shown) == ("bm25@chunk(2000)", False)
    assert "evidence" in choice.reason


@pytest.mark.parametrize("options", [{"n_fillers": 2}, {"metrics": "ndcg@10"}])
def test_short_documents_or_a_named_metric_do(options):
    choice = choice_of(rw.evaluate, qrels=GOLDEN, **options)
    assert (choice.measure, choice.shown) == ("bm25@chunk(2000)", True)


def test_evidence_does():
    golden = [{"question": word, "evidence": f"Here is {word}."} for word in QUESTIONS]
    choice = choice_of(rw.evaluate, qrels=golden, metrics="evidence@100")
    assert (choice.measure, choice.shown) == ("bm25@chunk(100)", True)


def test_nor_does_judging_choose_one():
    choice = choice_of(rw.judge, queries=[f"filler {word}" for word in QUESTIONS[:8]], budget=0)
    assert not choice.shown
    assert "evidence" in choice.reason


def test_without_questions_the_verdict_names_both_ways_on():
    reason = choice_of(rw.compare).reason
    assert "rankwise queries" in reason
    assert "evidence" in reason
