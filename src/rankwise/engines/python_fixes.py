"""The fixes of faults in the data, for engines whose client is Python."""

from dataclasses import dataclass

_CHOICES = {
    "zero_vectors": "ids = [key for key, vector, _, _ in rows if not np.any(vector)]",
    "duplicates": """\
# A row stays if it differs in more than its id, as for two tenants.
first = {}
ids = [
    key for key, vector, _, content in rows
    if first.setdefault((np.float32(vector).tobytes(), json.dumps(content, sort_keys=True, default=str)), key)
    != key
]""",
    "uneven_lengths": """\
ids = [key for key, vector, _, _ in rows if np.any(vector)]
vectors = np.float32([vector / np.linalg.norm(vector) for _, vector, _, _ in rows if np.any(vector)])""",
    "stale_vectors": """\
ids = [key for key, _, text, _ in rows if text and text.strip()]
texts = [text for _, _, text, _ in rows if text and text.strip()]""",
}


@dataclass(frozen=True, kw_only=True)
class RowCode:
    """How an application reads and changes a store's rows, as Python code."""

    read: str
    """Sets `rows` to a list of each row's id, vector, text, and all else that it holds."""
    delete: str
    """Removes the rows with the ids in `batch`."""
    update: str
    """Gives the rows with the ids in `batch` the vectors in the array `new`."""
    finish: str = ""
    has_texts: bool = True
    batch_rows: int | None = 250
    """None to change all rows at once."""

    def fix_for(self, cause: str, embedding: str) -> str:
        if cause not in _CHOICES or (cause == "stale_vectors" and not self.has_texts):
            return ""
        is_update = cause in ("uneven_lengths", "stale_vectors")
        part = f"[at : at + {self.batch_rows}]" if self.batch_rows else ""
        change = [f"batch = ids{part}", self.delete]
        if is_update:
            change[1:] = [f"new = vectors{part}", self.update]
        lines = "\n".join(change).splitlines()
        if self.batch_rows:
            lines = [f"for at in range(0, len(ids), {self.batch_rows}):", *(f"    {line}" for line in lines)]
        imports = "import json\n" * (cause == "duplicates") + "import numpy as np"
        embed = embedding if cause == "stale_vectors" else ""
        return "\n".join(filter(None, [imports, self.read, _CHOICES[cause], embed, *lines, self.finish]))
