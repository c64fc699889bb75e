"""What the checks of the manual's endpoint files on Cranfield share."""

import json
import re
from pathlib import Path

import pytrec_eval


def documents_and_queries(cranfield):
    return (
        [json.loads(line) for line in (cranfield / name).read_text().splitlines()]
        for name in ("docs.jsonl", "queries.jsonl")
    )


def file_in_the_manual(usual_port):
    manual = (Path(__file__).parents[2] / "docs" / "watching.md").read_text()
    (toml,) = [each for each in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL) if usual_port in each]
    return toml


def plain_ndcg(run, cranfield):
    """The mean ndcg@10 by trec_eval, over all the run's queries."""
    with (cranfield / "qrels.txt").open() as file:
        by_query = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), {"ndcg_cut_10"}).evaluate(run)
    return sum(each["ndcg_cut_10"] for each in by_query.values()) / len(run)
