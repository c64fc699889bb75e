"""The prompts that well-known models were trained with, where their configuration leaves them out."""

import re
from pathlib import Path

_SEARCHING = "Represent this sentence for searching relevant passages: "
_WEB_SEARCH = "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: "
# The start of a model's name, and its prompts for queries and for documents. The first match counts.
_KNOWN = {
    r"(multilingual-)?e5-.*instruct": (_WEB_SEARCH, ""),
    r"(multilingual-)?e5-(small|base|large)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": (_SEARCHING, ""),
    r"mxbai-embed-large|snowflake-arctic-embed-(xs|s|m|l)(-long|-v1\.5)?$": (_SEARCHING, ""),
    r"nomic-embed-text|modernbert-embed": ("search_query: ", "search_document: "),
}


def known_prompts(model: str) -> tuple[str, str]:
    """Returns a well-known model's prompts for queries and for documents, or two empty strings."""
    path = Path(model)
    # The hub's cache keeps a model in models--PUBLISHER--NAME/snapshots/COMMIT.
    name = path.parents[1].name.rpartition("--")[2] if path.parent.name == "snapshots" else path.name
    return next((prompts for pattern, prompts in _KNOWN.items() if re.match(pattern, name.lower())), ("", ""))
