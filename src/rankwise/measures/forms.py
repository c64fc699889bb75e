"""The steps that hand vectors to a search engine's own quantiser, as in `cosine@faiss("SQ8")`."""

from dataclasses import dataclass

from rankwise import specs
from rankwise.errors import InputError
from rankwise.measures.parameters import Parameter, real, text
from rankwise.measures.steps import Suffix

METRICS = ("cosine", "dot", "l2")
"""The measures that every engine's forms take."""

_FORM = (Parameter("form", text, required=True),)
ENGINE_STEPS = {
    name: Suffix(name=name, meaning=meaning, parameters=_FORM)
    for name, meaning in {
        "faiss": 'a FAISS factory string, and search settings: @faiss("HNSW32",efSearch=64)',
        "qdrant": "Qdrant's float16, int8, binary, binary1.5, binary2, turbo1, turbo1.5, turbo2, turbo4, "
        "turbo8 or pq(n)",
        "pgvector": "pgvector's halfvec or bit",
    }.items()
}


@dataclass(frozen=True)
class Form:
    """How an engine stores vectors, under the engine's own name for it."""

    engine: str
    name: str
    settings: tuple[tuple[str, float], ...] = ()
    """For searching."""

    @property
    def step(self) -> str:
        return specs.spell(self.engine, {"form": self.name, **dict(self.settings)}, unnamed="form")


def parse_form(call: specs.Call, measure: str) -> Form:
    if measure not in METRICS:
        raise InputError(f"@{call.name} takes cosine, dot or l2, not {measure}.")
    keywords = dict(call.keywords)
    # A shell strips the quotes from "RR384,RaBitQ", which leaves two values.
    parts = [*call.arguments, *([keywords.pop("form")] if "form" in keywords else [])]
    if not (name := ",".join(str(part).strip() for part in parts)):
        raise InputError(f"@{call.name} needs a form. It takes {ENGINE_STEPS[call.name].meaning}.")
    if call.name != "faiss":
        if keywords:
            raise InputError(f"@{call.name} takes a form and no settings, so not {next(iter(keywords))!r}.")
        return Form(call.name, name.lower())
    # Specs ignore case, and FAISS does not.
    settings = {key.replace("efsearch", "efSearch"): value for key, value in keywords.items()}
    checked = ((key, float(real(0, 2e9)(value, f"faiss's {key}"))) for key, value in settings.items())
    return Form(call.name, name, tuple(sorted(checked)))
