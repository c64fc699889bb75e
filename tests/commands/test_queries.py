import json
import re

import pytest

import rankwise as rw
from rankwise.commands.queries import fault_of, question_in

DOCUMENTS = {
    f"doc{at}.md": "\n\n".join(
        f"Topic{at}x{part} is a matter. " + "It has many sides. " * 40 for part in range(5)
    )
    for at in range(10)
}


def writer(prompt):
    return f'1. Question: "Why does {re.search(r"Topic[0-9x]+", prompt.split("<passage>")[1])[0]} count?"'


def test_questions_are_spread_over_the_documents_and_serve_as_queries(tmp_path):
    result = rw.queries(DOCUMENTS, writer, n_queries=20, out=(path := tmp_path / "q.jsonl"))
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert len({line["id"] for line in lines}) == 20 == result.n_new
    assert {line["written_by"] for line in lines} == {"writer"}
    assert {line["source"].split("#")[0] for line in lines} == set(DOCUMENTS)
    run = rw.search(DOCUMENTS, queries=path, bm25=True, chunk=1000, k=1).run
    assert {query: next(iter(results)) for query, results in run.items()} == {
        line["id"]: line["source"] for line in lines
    }
    assert "model-written" in result.summary


def test_an_interrupted_run_keeps_its_questions_and_goes_on(tmp_path):
    asked = []

    def counting(prompt):
        asked.append(prompt)
        if len(asked) == 20:
            raise KeyboardInterrupt
        return writer(prompt)

    with pytest.raises(KeyboardInterrupt):
        rw.queries(DOCUMENTS, counting, n_queries=30, out=tmp_path / "q.jsonl")
    resumed = rw.queries(DOCUMENTS, counting, n_queries=30, out=tmp_path / "q.jsonl")
    assert (resumed.n_new, len(asked)) == (14, 34)
    assert [each.text for each in resumed.queries] == [
        each.text for each in rw.queries(DOCUMENTS, writer, n_queries=30).queries
    ]


def test_examples_and_the_subject_reach_the_prompt_and_a_poor_model_is_given_up():
    prompts = []
    result = rw.queries(
        DOCUMENTS,
        lambda prompt: prompts.append(prompt) or "Why is it so?",
        n_queries=5,
        examples=["cheap flights {x}"],
        about="travellers",
    )
    assert all("cheap flights {x}" in each and "travellers" in each for each in prompts)
    assert (len(result.queries), result.dropped["repeat"]) == (1, len(prompts) - 1)
    assert "few_questions" in {note.code for note in result.notes}
    with pytest.raises(rw.InputError, match="no usable"):
        rw.queries(DOCUMENTS, lambda prompt: "")


def test_another_file_is_never_replaced(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text('{"id": 1, "text": "my own"}')
    with pytest.raises(rw.InputError, match="new name"):
        rw.queries(DOCUMENTS, writer, out=path)
    assert "my own" in path.read_text()


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("Here is a query:\n\n**How long do humpback songs last?**", None),
        ("humpback songs", None),
        ("Who is the author of Moby Dick?", None),
        ("鲸鱼唱多久？", None),
        ("What does this text say about whales?", "context"),
        ("According to the passage, who sings?", "context"),
        ("Was steht im Text über Wale?", "context"),
        ("本文讲了什么？", "context"),
        ("Humpback songs can last for twenty minutes?", "copy"),
        ("do WHALES sleep", "repeat"),
        ("I'm sorry, I cannot help.", "unusable"),
        ("I will not do that.", "unusable"),
        ("One line.\nAnd another.", "unusable"),
    ],
)
def test_poor_questions_are_dropped(answer, fault):
    passage = "Humpback songs can last for twenty minutes, and are repeated for hours."
    assert fault_of(question_in(answer), passage, ["Do whales sleep?"]) == fault
