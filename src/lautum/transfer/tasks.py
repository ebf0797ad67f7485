"""What is predicted, and the labelled rows that it is learned from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import xlogy

from lautum.engine.losses import LOGISTIC, POISSON, SOFTMAX, SQUARED, Loss
from lautum.support.arrays import Array

TaskName = Literal["regression", "classification", "count"]


@dataclass(frozen=True)
class Rows:
    coded: Array  # (rows, columns), as `tables.columns.code` gives them
    labels: Array  # classes are coded 0..k-1
    log_exposure: Array  # zeros unless counts have an exposure
    staged: Array  # (rows, any): the outputs of the user's own first stage

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.coded[rows], self.labels[rows], self.log_exposure[rows], self.staged[rows])


@dataclass(frozen=True)
class Task:
    name: TaskName
    classes: int = 0

    @property
    def loss(self) -> Loss:
        if self.name == "classification":
            return SOFTMAX if self.classes > 2 else LOGISTIC
        return POISSON if self.name == "count" else SQUARED

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def row_weight(self) -> float:
        """Makes the loss a negative log-likelihood at unit dispersion."""
        return 0.5 if self.name == "regression" else 1.0

    @property
    def has_dispersion(self) -> bool:
        return self.name != "classification"

    @property
    def first_metric(self) -> str:
        names = {"regression": "squared_error", "count": "poisson_deviance"}
        return names.get(self.name, "log_loss")

    def first_losses(self, labels: Array, raw: Array) -> Array:
        """Each row's loss in the first metric."""
        if self.name == "count":
            mean = POISSON.mean(raw)[:, 0]
            return np.asarray(
                2 * np.maximum(xlogy(labels, labels) - labels * raw[:, 0] - labels + mean, 0)
            )
        return self.loss.value(labels, raw)

    def prediction(self, raw: Array) -> Array:
        """Expected labels, (rows,), or class probabilities, (rows, classes)."""
        if self.classes == 2:
            return self.loss.mean(np.hstack([-raw, raw]))
        return self.loss.mean(raw) if self.classes else self.loss.mean(raw)[:, 0]

    def constant(self, labels: Array, offset: Array) -> Array:
        """The intercept that fits the labels beside an offset (for classes, in place of one)."""
        if self.name == "regression":
            return np.array([np.mean(labels - offset[:, 0])])
        if self.name == "count":
            top = offset.max()
            total = max(float(labels.sum()), 0.5 if not labels.any() else 0.0)
            return np.array([np.log(total / np.exp(offset - top).sum()) - top])
        logs = np.log(np.bincount(labels.astype(np.intp), minlength=self.classes) + 0.5)
        return logs[1:] - logs[0] if self.classes == 2 else logs - logs.mean()

    def unit(self, labels: Array) -> float:
        """A change in the raw prediction as large as one row's noise, at unit dispersion."""
        if self.name == "count":
            return float(labels.mean() if labels.any() else 0.5 / len(labels)) ** -0.5
        return 1.0 if self.name == "regression" else 2.0
