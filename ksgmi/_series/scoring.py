"""From questions about delayed series to the user's results."""

from collections.abc import Iterable

import numpy as np

from .._base.arrays import Floats
from .._base.messages import listing, note
from .._base.progress import Progress
from .._data import results
from .._data.dataset import Dataset
from .._data.failures import refuse
from .._estimators import estimate_series
from .._estimators.windows import score_in_windows
from .._runner.executors import ordered_map
from .embedding import Question, Recording


def scores_by_lag(dataset: Dataset, questions: Iterable[Question], lags: list[int]) -> Floats:
    """One estimate for each lag, in the user's base."""
    settings, scores = dataset.settings, np.empty(len(lags))
    with Progress(len(lags), settings.progress, "lags") as progress:
        for position, found in enumerate(ordered_map(estimate_series, questions, settings)):
            scores[position] = settings.in_base(found.nats[0])
            progress.advance(1)
    failed = [str(lag) for lag, score in zip(lags, scores, strict=True) if np.isnan(score)]
    if failed and len(failed) == len(lags):
        refuse(dataset)
    if failed:
        note(f"Scored as NaN because too few rows are left at lag {listing(failed)}.")
    return scores


def local_terms(
    recording: Recording, question: Question
) -> Floats | results.Series | results.DataArray:
    """A term for each input row, in the user's base and container."""
    dataset, (series, job) = recording.dataset, question
    settings, terms = dataset.settings, np.full(len(series.times), np.nan)
    nats = score_in_windows(settings, series, job, terms).nats[0]
    if np.isnan(nats):
        refuse(dataset)
    if settings.auto_k:  # only the fine view has terms, so they are shifted to the score
        terms += estimate_series(settings, question).nats[0] - nats
    by_row = np.full(dataset.n_rows, np.nan)
    by_row[recording.order[series.times]] = settings.in_base(terms)
    return results.by_row(by_row, dataset)
