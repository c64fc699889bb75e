"""`judge`: grades for the results on which the candidates differ most, until the verdict is reached."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.commands.judge.assistant import Hints, model_labelled_qrels
from rankwise.commands.judge.pairs import PoolPairs
from rankwise.commands.judge.result import AssistantReport, Judging
from rankwise.commands.judge.session import Session
from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Floats
from rankwise.dataset.judgment_file import JudgmentFile, Pair
from rankwise.errors import InputError, Note
from rankwise.experiment.agreement.judging import AgreementVerdicts, Proofs
from rankwise.experiment.agreement.summary import against_baseline
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.list_notes import list_notes
from rankwise.experiment.quality.cautions import few_queries, unanswered
from rankwise.experiment.quality.chunk_size import for_documents_only
from rankwise.experiment.recommendation import Recommendation, doubts_among, open_rivals, size_against
from rankwise.experiment.sampling.estimates import MARGIN, SampledGrades
from rankwise.experiment.sampling.pool import DEPTH, SDCG, Pool, WholeTops, tie_rule_of
from rankwise.experiment.sampling.trials import SampledTrials
from rankwise.experiment.standings import Standings, rank_candidates, recommend
from rankwise.experiment.verdicts import Verdict
from rankwise.stats.bounds import rounded_up
from rankwise.wording import counted, listed

_THRESHOLD = 0.9

Assistant = Callable[[PoolPairs], Hints]
Ask = Callable[[Session, Callable[[], "Judging"]], None]
"""Gets grades into the session. The function gives the result as it stands."""


def pool_of(experiment: Experiment, ties: str | None = None) -> tuple[Pool, Sequence[Lists]]:
    """Returns the pool, and each candidate's top 10."""
    reducer = WholeTops()
    tops = experiment.run(reducer)[reducer]
    return Pool.of(
        experiment.dataset, tops, ties or tie_rule_of(experiment.candidates), experiment.seed
    ), tops


def judge(
    experiment: Experiment,
    file: JudgmentFile,
    assistant: Assistant | None,
    ask: Ask,
    budget: int | None,
    image_folders: Sequence[Path | None],
) -> Judging:
    dataset = experiment.dataset
    pool, tops = pool_of(experiment)
    queries = np.arange(dataset.n_queries)

    def degrees_with(reference: int) -> tuple[Floats, float]:
        degrees = replace(
            against_baseline(experiment, [DEPTH]), pairs=[(reference, at) for at in range(len(tops))]
        )
        return degrees.reduce(Block(queries, tuple(tops)))[:, 0], 0.0

    agreement = AgreementVerdicts(experiment, _THRESHOLD, queries, degrees_with, Proofs(experiment))
    degrees = agreement.against(experiment.baseline)
    notes = [*unanswered(experiment), *list_notes(experiment, None, degrees), *experiment.notes]
    # Nobody should grade for an hour to learn that the ids do not match.
    if doubts := doubts_among(notes):
        raise InputError(f"{doubts[0].message} Nothing is worth judging until that is settled.")
    pairs = PoolPairs(experiment, pool, image_folders)
    hints = assistant(pairs) if assistant else None
    session = Session(
        experiment, pairs, file, hints.scores if hints else np.full(len(pool.items), np.nan), budget
    )

    def conclude() -> Judging:
        grades = session.evidence()
        incumbent = experiment.incumbent.index if experiment.incumbent else None
        trials = SampledTrials.of(experiment.candidates, grades)
        standings = rank_candidates(trials, experiment.baseline, incumbent, has_default_margin=False)
        qualities = [each.quality for each in standings.differences]
        needed = 0 if session.is_settled else _judgments_needed(standings, grades, session.n_judged)
        recommendation = _recommend(standings, agreement, session.n_judged)
        if session.n_judged and not (recommendation.shown or (session.gains > 0).any()):
            recommendation = _without_a_lead(recommendation, session.n_judged)
        recommendation = for_documents_only(recommendation, experiment)
        report = None
        if hints:
            means = hints.means(pool, dataset.n_queries).tolist()
            report = AssistantReport(hints.name, hints.agreement(session.gains), means)
        return Judging(
            candidates=experiment.candidates,
            baseline=experiment.names[experiment.baseline],
            n_queries=dataset.n_queries,
            n_pool=pool.size,
            n_judged=session.n_judged,
            judgments_needed=needed,
            differences=tuple(standings.differences),
            verdicts=tuple(map(Verdict.of, experiment.candidates, degrees, qualities)),
            degrees=degrees,
            recommendation=recommendation,
            next_step=_next_step(standings, session, needed),
            assistant=report,
            model_labels=model_labelled_qrels(hints, pool, file.top_grade) if hints else None,
            subject=experiment.description,
            notes=(
                *_notes(session),
                *(hints.notes if hints else ()),
                *few_queries(dataset.query_sample.n_distinct),
                *notes,
            ),
            settings=experiment.settings,
            as_given=experiment.as_given,
        )

    if not session.is_over:
        ask(session, conclude)
    return conclude()


def ask_function(assessor: Callable[[Pair], Any], session: Session, conclude: object) -> None:
    top_grade = session.file.top_grade
    name = f"the function {getattr(assessor, '__name__', type(assessor).__name__)}"
    for at in session.unanswered():
        grade = assessor(session.pairs.pair(at))
        if grade is not None and not (np.ndim(grade) == 0 and grade in range(top_grade + 1)):
            raise InputError(
                f"assessor must return a whole number from 0 to {top_grade}, or None if it cannot tell; not "
                f"{grade!r}."
            )
        session.record(at, None if grade is None else int(grade), name)
        if session.is_over:
            return


def ask_by_sheet(n_pairs: int, session: Session, conclude: object) -> None:
    pairs = session.pairs
    next_ones = islice(session.unanswered(), session.budget - session.n_judged)
    new = islice((at for at in next_ones if not session.file.rows_of(pairs.key(at))), n_pairs)
    session.file.add_ungraded({pairs.key(at): pairs.pair(at) for at in new})


def _open_pairs(standings: Standings) -> list[tuple[int, int]]:
    """Returns each reference and rival whose verdict is still undecided."""
    against = {standings.baseline: standings.differences, standings.leader: standings.against_leader}
    return [
        (reference, at)
        for reference, each in against.items()
        for at, one in enumerate(each)
        if one.quality == "undecided"
    ]


def _judgments_needed(standings: Standings, grades: SampledGrades, n_judged: int) -> int | None:
    """Returns about how many more would settle the next verdict, or None if not even the whole pool would."""
    totals = [grades.grades_needed(*pair) for pair in _open_pairs(standings)]
    if not any(totals):
        return None if totals else 0
    return min(grades.pool.size - n_judged, rounded_up(max(10, min(filter(None, totals)) - n_judged)))


def _recommend(standings: Standings, agreement: AgreementVerdicts, n_judged: int) -> Recommendation:
    """Returns the choice that `evaluate` would make, with reasons that speak of the judgments."""
    choice = recommend(standings, SDCG.meaning(), agreement.against)
    paired = standings.paired
    names = [each.name for each in paired.candidates]
    choice = replace(choice, incumbent=None if standings.incumbent is None else names[standings.incumbent])
    if choice.measure is None:
        return choice
    taken = names.index(choice.measure)
    metric = f"{SDCG.name} ({SDCG.meaning()})"
    evidence = f"{counted(n_judged, 'judgment')} on {counted(paired.sample.n_distinct, 'query')}"
    below = standings.significantly_below(taken)
    rivals = listed(
        [
            names[at]
            for at in open_rivals(paired.candidates, paired.sample.n_items, taken, below, agreement.against)
        ],
        3,
    )
    reasons = []
    if taken != standings.leader:
        leader = paired.candidates[standings.leader]
        shown_by = (
            evidence if n_judged else f"with no judgment at all, {counted(paired.sample.n_distinct, 'query')}"
        )
        reasons.append(
            f"It takes {size_against(paired.candidates[taken], leader)}, and is as good as {leader.name} on "
            f"{metric}: {shown_by} show with 95% confidence that it loses no more than {MARGIN:g}."
        )
    if beaten := listed(list(compress(names, below)), 3):
        reasons.append(f"By {evidence}, it beats {beaten} on {metric} by more than chance explains.")
    if taken == standings.incumbent:
        reasons = reasons or [f"By {evidence}, nothing is shown to beat it on {metric}."]
    elif not choice.shown and not n_judged:
        return replace(
            choice, measure=None, contenders=(), reason="Undecided: no person has graded a result yet."
        )
    elif not choice.shown:
        role = "leads" if taken == standings.leader else "is the cheapest safe one"
        reasons.insert(0, f"{choice.measure} {role}, but {evidence} cannot tell it from {rivals}.")
    reason = (
        " ".join(reasons)
        or "It is the cheapest, or the others give the same results; none is shown to be better."
    )
    # A cheaper candidate of unknown quality is not "taken" for its price alone.
    if (
        choice.shown
        and not reasons
        and taken != standings.incumbent
        and _open_pairs(standings)
        and not n_judged
    ):
        return replace(
            choice,
            measure=None,
            shown=False,
            contenders=(),
            reason="Undecided: no person has graded a result yet.",
        )
    return replace(choice, reason=reason)


def _without_a_lead(choice: Recommendation, n_judged: int) -> Recommendation:
    """Returns the choice for when no grade is above 0, so that any lead is the prediction's alone."""
    if choice.measure is None or choice.measure == choice.incumbent:
        return choice
    reason = f"Undecided: after {counted(n_judged, 'judgment')}, no result has a grade above 0."
    return replace(choice, measure=None, promising=None, contenders=(), reason=reason)


def _next_step(standings: Standings, session: Session, needed: int | None) -> str:
    if not (open_pairs := _open_pairs(standings)):
        return ""
    left = session.size - session.n_judged
    if session.is_settled:
        against = (
            standings.differences if open_pairs[0][0] == standings.baseline else standings.against_leader
        )
        more = standings.paired.sample.how_many(against[open_pairs[0][1]].queries_needed)
        return f"No further judgment can help. Only more queries could settle the rest: {more}."
    if needed is None:
        return (
            f"At the difference seen so far, not even the other {left:,} judgments would settle it. More "
            "queries would help more."
        )
    return f"About {counted(needed, 'more judgment')} may settle it, of the {left:,} that are left."


def _notes(session: Session) -> Iterator[Note]:
    if unused := int(session.is_answered[session.n_usable :].sum()):
        yield Note(
            "unused_judgments",
            f"{counted(unused, 'judgment does', 'judgments do')} not count yet, since pairs that come "
            "earlier in the order are still open. Leaving those out could bias the verdict.",
        )
    if skipped := int(np.isnan(session.gains[: session.n_usable]).sum()):
        yield Note(
            "skipped_pairs",
            f"{counted(skipped, 'pair has', 'pairs have')} no grade. A verdict holds whatever those grades "
            "are.",
        )
    if session.n_outdated:
        yield Note(
            "outdated_judgments",
            f"{counted(session.n_outdated, 'pair was', 'pairs were')} graded when the query or the item had "
            "another text. Those grades do not count.",
        )
