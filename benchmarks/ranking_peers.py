"""Other ways to score a frozen representation. A higher score is better."""

import warnings

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

STRENGTHS = np.logspace(-3, 3, 7)


def logme(X, y):
    """LogME (You et al., 2021), with the determinant's null space counted.

    The mean over classes of the largest Gaussian evidence, per row, of the class's indicator.
    """
    spectrum, basis = np.linalg.eigh(X @ X.T)
    spectrum = np.maximum(spectrum, 0) / spectrum.mean()

    def negative_evidence(log_ratio, squares):
        variances = 1 + np.exp(log_ratio) * spectrum
        noise = np.mean(squares / variances)
        return (np.log(variances).mean() + np.log(2 * np.pi * noise) + 1) / 2

    fits = [
        minimize_scalar(negative_evidence, bounds=(-10, 16), args=((basis.T @ (y == label)) ** 2,))
        for label in np.unique(y)
    ]
    return -np.mean([fit.fun for fit in fits])


def shrinkage_h_score(X, y):
    """H-score with Ledoit and Wolf's covariance (Ibrahim et al., 2022)."""
    X = X - X.mean(axis=0)
    shrinkage = ledoit_wolf_shrinkage(X, assume_centered=True)
    _, singular, directions = np.linalg.svd(X, full_matrices=False)
    variances = singular**2 / len(X)
    shrunk = (1 - shrinkage) * variances + shrinkage * variances.sum() / X.shape[1]
    between = sum(
        np.mean(y == label) * (directions @ X[y == label].mean(axis=0)) ** 2
        for label in np.unique(y)
    )
    return (1 - shrinkage) * np.sum(between / shrunk)


def nearest_neighbour(X, y):
    """Leave-one-out accuracy of the nearest row by cosine (after Renggli et al., 2022)."""
    similarity = cosine_similarity(X)
    np.fill_diagonal(similarity, -np.inf)
    return np.mean(y[similarity.argmax(axis=1)] == y)


def log_losses(classes, probabilities, y):
    """The losses of the rows whose class the model has seen."""
    seen = np.isin(y, classes)
    return -np.log(probabilities[seen, np.searchsorted(classes, y[seen])].clip(1e-12))


def cross_validate(X, y):
    """Five folds of logistic regression along a warm-started path: the best score and weight."""
    losses = [[] for _ in STRENGTHS]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    for train, test in folds:
        model = LogisticRegression(warm_start=True, max_iter=1000)
        for found, strength in zip(losses, STRENGTHS, strict=True):
            model.fit(X[train], y[train], sample_weight=np.full(len(train), strength))
            found.extend(log_losses(model.classes_, model.predict_proba(X[test]), y[test]))
    means = np.mean(losses, axis=1)
    return -means.min(), STRENGTHS[means.argmin()]


SCORES = {"LogME": logme, "H-score": shrinkage_h_score, "nearest neighbour": nearest_neighbour}
NAMES = [*(name + end for name in SCORES for end in ("", ", standardized")), "cross-validation"]


def score_all(X, y, X_test, y_test):
    """Every peer's score, and the test loss of the logistic head that cross-validation chose."""
    scaler = StandardScaler().fit(X)
    standard = scaler.transform(X)
    # The weights lie in the rows' span, so fitting in its basis gives the same model sooner.
    span = np.linalg.qr(standard.T)[0]
    cross_validated, strength = cross_validate(standard @ span, y)
    model = LogisticRegression(max_iter=1000)
    model.fit(standard @ span, y, sample_weight=np.full(len(y), strength))
    probabilities = model.predict_proba(scaler.transform(X_test) @ span)
    scores = {
        "logistic test loss": log_losses(model.classes_, probabilities, y_test).mean(),
        "logistic test error": np.mean(model.classes_[probabilities.argmax(axis=1)] != y_test),
        "cross-validation": cross_validated,
    }
    for name, score in SCORES.items():
        scores[name] = score(X, y)
        scores[f"{name}, standardized"] = score(standard, y)
    return {name: float(value) for name, value in scores.items()}
