"""Does the number of a case's images give its class away? Pooled features show that number."""

import numpy as np

from morphotex.audit.baselines import Problem, accuracy
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.learners.balance import even_sample

_MOST_CASES = 800


def case_size_finding(dataset: Dataset, seed: int) -> Finding | None:
    sizes = np.array([len(sample.members) for sample in dataset.samples])
    if not np.ptp(sizes) or len(np.unique(dataset.target.strata)) < 2:
        return None
    rows = even_sample(dataset.target.codes(), _MOST_CASES, seed)
    problem = Problem.of(dataset.target.strata[rows], dataset.groups[rows], seed)
    if not problem.is_strong(score := accuracy(np.log(sizes[rows, None]), problem)):
        return None
    return Finding(
        "shortcut",
        f"The number of a case's images alone predicts its label ({score:.0%}), and a model can tell that "
        "number from the pooled features. Use as many images for cases of one label as of another.",
    )
