"""Runs with known grades, and a person who gives them."""

import numpy as np


def world(n_queries=40, noise=(1.5, 0.3), seed=0, n_items=30):
    """Grades by query and item, and a run for each amount of noise in its scores. Scores often tie."""
    rng = np.random.default_rng(seed)
    grades = rng.choice(4, (n_queries, n_items), p=[0.5, 0.2, 0.15, 0.15])
    qrels = {
        f"q{query}": {f"d{item}": int(grade) for item, grade in enumerate(row)}
        for query, row in enumerate(grades)
    }
    runs = {
        name: {
            f"q{query}": {f"d{item}": float(round(2 * score)) for item, score in enumerate(row)}
            for query, row in enumerate(grades + amount * 2 * rng.normal(size=grades.shape))
        }
        for name, amount in zip("abcdefg", noise, strict=False)
    }
    return qrels, runs


def texts_of(qrels):
    items = {item: f"The text of {item}, with a comma" for item in next(iter(qrels.values()))}
    return {"texts": items, "query_texts": {query: f"What about {query}?" for query in qrels}}


class Person:
    def __init__(self, qrels):
        self.qrels = qrels
        self.asked = []

    def __call__(self, pair):
        self.asked.append((pair.query_id, pair.item_id))
        return self.qrels[pair.query_id][pair.item_id]
