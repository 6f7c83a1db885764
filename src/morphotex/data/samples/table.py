"""A clinical table: the Wisconsin diagnostic breast cancer data, from the copy that scikit-learn ships."""

from collections.abc import Iterator

NOTICE = (
    "Wisconsin Diagnostic Breast Cancer (Wolberg, Street and Mangasarian), from scikit-learn's copy: 30 "
    "measures of cell nuclei in 569 aspirates. It is real, but easy: most classifiers pass 0.9."
)
ENTRY = "table.csv"


def files() -> Iterator[tuple[str, bytes]]:
    """Yield the one CSV file."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    rows = [[*data.feature_names, "diagnosis"]]
    rows += [
        [*row, data.target_names[label]] for row, label in zip(data.data.tolist(), data.target, strict=True)
    ]
    yield ENTRY, "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
