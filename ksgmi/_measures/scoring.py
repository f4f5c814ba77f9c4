"""The estimator on the runner: how every measure and decision gets its scores."""

from collections.abc import Iterable, Iterator

from .._base.progress import Progress
from .._data.dataset import Ascending, Dataset
from .._data.failures import noting_failures
from .._data.jobs import Job, Scored
from .._estimators import estimate
from .._runner.planning import column_jobs
from .._runner.running import join, run


def score_each(
    dataset: Dataset, jobs: Iterable[Job], progress: Progress | None = None
) -> Iterator[Scored]:
    return run(estimate, dataset, jobs, progress)


def score(dataset: Dataset, jobs: Iterable[Job], progress: Progress | None = None) -> Scored:
    """The results of all the jobs, joined."""
    return join(score_each(dataset, jobs, progress))


def score_pairs(
    dataset: Dataset, jobs: Iterable[Job], n_pairs: int, outcome: str = "Scored as NaN"
) -> Iterator[Scored]:
    """Run jobs under a progress bar, and note the pairs that cannot be scored."""
    with Progress(n_pairs, dataset.settings.progress) as progress:
        yield from noting_failures(dataset, score_each(dataset, jobs, progress), outcome)


def score_features(
    dataset: Dataset, features: Ascending | None = None, outcome: str = "Scored as NaN"
) -> Scored:
    """Score some columns of a dataset's X, or all, against its y."""
    features = dataset.spans["X"] if features is None else features
    jobs = column_jobs(dataset, features, dataset.spans["y"], dataset.spans["given"])
    return join(score_pairs(dataset, jobs, len(features), outcome))
