"""Try to read patients out of a model's files, knowing the format and, to mark the result, the truth."""

import hashlib
import hmac
import json
import re

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel


def arrays_in(folder):
    """Yield every array of numbers that the folder's archives and JSON files hold."""

    def lists(tree):
        if (
            isinstance(tree, list)
            and tree
            and all(type(item) in (int, float) for item in np.ravel(np.array(tree, object)))
        ):
            yield np.array(tree, float)
        elif isinstance(tree, dict | list):
            for branch in tree.values() if isinstance(tree, dict) else tree:
                yield from lists(branch)

    for file in sorted(folder.rglob("*")):
        if file.suffix == ".npz":
            with np.load(file) as archive:
                yield from (array for array in archive.values() if array.dtype.kind in "fiu")
        elif file.suffix == ".json":
            yield from lists(json.loads(file.read_bytes()))


def text_in(folder):
    """Return all that the folder's files and their archives' members hold, with wide text made narrow."""
    parts = [file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    for file in folder.rglob("*.npz"):
        with np.load(file) as archive:
            parts += [array.tobytes() for array in archive.values()]
    return b"\n".join(parts + [part.replace(b"\0", b"") for part in parts])


def _views(model, values):
    """Yield the rows in each space that the model measures them in, and any covariances there."""
    yield np.where(np.isnan(values), np.nanmean(values, axis=0), values), None
    yield model.predictor.pipeline_.encoded(values), None
    space, parts = model.novelty.space, []
    values, columns = values[:, model.novelty.used], [model.columns[n] for n in model.novelty.used]
    for own, column in zip(values.T[:, :, None], columns, strict=True):
        one_hot = np.where(np.isnan(own), np.nan, own == np.arange(len(column.categories)))
        parts.append(one_hot if column.categories else own)
    coded = np.hstack([*parts, np.isnan(values).mean(axis=1, keepdims=True)])
    standard = 2 * np.arcsinh(np.nan_to_num((coded - space["centre"]) / space["spread"]) / 2)
    axes = space["axes"].astype(float)
    yield standard, None
    yield standard - (standard @ axes.T * space["shrinkage"]) @ axes, None
    yield standard, axes.T * space["shrinkage"] / (1 - space["shrinkage"]) @ axes


def _directions(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _singled_out(guesses, rows):
    """Return the rows that a guess points at closely, and far more closely than at any other."""
    alike = np.abs(_directions(guesses) @ _directions(rows).T)
    runner_up, best = np.sort(alike, axis=1)[:, -2:].T
    return set(alike.argmax(axis=1)[(best > 0.95) & (1 - best < 0.2 * (1 - runner_up))].tolist())


def recovered_rows(folder, model, values):
    """Return the rows of ``values`` that something in the folder matches, up to its scale and origin.

    Tried are the rows and columns of every array, and each column's covariances with the others, in each of
    the model's spaces, measured from zero, from the mean, and from every stored vector.
    """
    stored, found = [np.nan_to_num(array.astype(float), posinf=0) for array in arrays_in(folder)], set()
    for rows, covariances in _views(model, values):
        rows, width = np.nan_to_num(rows), rows.shape[1]
        matrices = [
            np.atleast_2d(each) for array in stored if array.ndim in (1, 2) for each in (array, array.T)
        ]
        guesses = np.vstack(
            [each for each in (*matrices, covariances) if each is not None and each.shape[1] == width]
            or [np.zeros((1, width))]
        )
        origins = [np.zeros(width), rows.mean(axis=0), *(each for each in stored if each.shape == (width,))]
        for origin in origins:
            # A shared offset would make all the rows point one way.
            if np.linalg.norm(rows.mean(axis=0) - origin) < 2 * np.linalg.norm(rows.std(axis=0)):
                found |= _singled_out(guesses, rows - origin)
    return found


def confirmed_ids(folder, guesses, keys=()):
    """Return the guessed patient ids whose hash the folder holds, by any scheme that a release has used.

    Every long hexadecimal number in the folder is tried as a salt and as a key, and so are ``keys``.
    """
    text = text_in(folder)
    salts = set(re.findall(rb"[0-9a-f]{32,}(?:\.dir)?", text))
    keys = [
        *keys,
        b"",
        *salts,
        *(bytes.fromhex(salt[:64].decode()) for salt in salts if len(salt) in (32, 64)),
    ]

    def traces(guess):
        plain = hashlib.sha256(f"morphotex patient {guess}".encode()).hexdigest()[:12].encode()
        yield from (guess.encode(), plain)
        yield from (
            getattr(hashlib, name)(guess.encode()).hexdigest()[:12].encode() for name in ("md5", "sha256")
        )
        for name in (guess.encode(), b"patient-" + plain):
            yield from (hashlib.blake2b(salt + b"/" + name, digest_size=8).digest() for salt in salts)
        for key in keys:
            yield hmac.digest(key, f"patient {guess}".encode(), "sha256").hex()[:12].encode()

    return {guess for guess in guesses if any(trace in text for trace in traces(guess))}


def solved_rows(network, rows):
    """Return which encoded ``rows`` are found by searching for a table that gives an RBF network's weights.

    The weights are a sum of one term for each training row, so gradient descent can move guessed rows until
    their terms add up to them. It starts from rows drawn as the centres are.
    """
    centres, gamma = network._centres, network.gamma_
    values, vectors = np.linalg.eigh(rbf_kernel(centres, gamma=gamma) + 1e-5 * np.eye(len(centres)))
    whiten, wanted = (
        vectors.T / np.sqrt(values)[:, None],
        np.sqrt(values) * (network.weights_[:, 0] @ vectors),
    )
    wanted /= np.linalg.norm(wanted)

    def error(flat):
        guesses, shares = np.split(flat.reshape(len(rows), -1), [-1], axis=1)
        kernel = rbf_kernel(guesses, centres, gamma)
        miss = whiten @ (shares[:, 0] @ kernel) - wanted
        pull = kernel * (miss @ whiten)
        moves = 2 * gamma * shares * (pull @ centres - pull.sum(axis=1, keepdims=True) * guesses)
        return miss @ miss / 2, np.column_stack([moves, pull.sum(axis=1)]).ravel()

    start = np.column_stack([np.resize(centres, rows.shape), np.zeros(len(rows))])
    start += 0.01 * np.random.default_rng(0).normal(size=start.shape)
    options = {"maxiter": 1000, "ftol": 0, "gtol": 0}
    found = minimize(error, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
    return _singled_out(found.reshape(start.shape)[:, :-1], rows - network.origin_)
