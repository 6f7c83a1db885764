import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from morphotex.folds import assign_folds, inner_splits, splits

labelled_groups = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 11)), min_size=4, max_size=60)


@given(labelled_groups, st.integers(2, 6), st.integers(0, 99))
def test_groups_stay_whole_and_no_fold_is_empty(pairs, folds, seed):
    labels, groups = np.array(pairs).T
    fold_of = assign_folds(labels, groups, folds, seed)
    assert all(len(set(fold_of[groups == group])) == 1 for group in groups)
    assert set(fold_of) == set(range(min(folds, len(set(groups)))))


@given(labelled_groups, st.integers(0, 99))
def test_inner_training_parts_hold_every_class(pairs, seed):
    labels, groups = np.array(pairs).T
    for train, test in inner_splits(labels, groups, 5, seed):
        assert set(labels[train]) == set(labels)
        assert not set(groups[train]) & set(groups[test])


@given(labelled_groups, st.randoms(use_true_random=False))
def test_folds_do_not_depend_on_the_order_of_samples(pairs, random):
    labels, groups = np.array(pairs).T
    order = random.sample(range(len(pairs)), len(pairs))
    shuffled = assign_folds(labels[order], groups[order], 5, 0)
    assert np.array_equal(shuffled, assign_folds(labels, groups, 5, 0)[order])


def test_classes_are_spread_evenly():
    labels = np.repeat(["a", "b", "c"], [50, 20, 5])
    for _, test in splits(assign_folds(labels, None, 5, 3)):
        assert np.unique(labels[test], return_counts=True)[1].tolist() == [10, 4, 1]
