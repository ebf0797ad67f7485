"""The scikit-learn estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from lautum.api.base import TransferEstimator, scorer_calls
from lautum.api.given import Given
from lautum.api.results import public
from lautum.api.survival import TransferSurvival
from lautum.assessment.decisions import at_threshold
from lautum.data.frames import misaligned
from lautum.outcomes import Outcome, outcome_for
from lautum.outcomes.grade_order import checked_order, has_grades
from lautum.outcomes.outcome import kinds_of
from lautum.outcomes.tasks import TASKS, task_taking
from lautum.support.arrays import Array
from lautum.support.errors import InputError, checked_level, checked_threshold, is_probability
from lautum.support.findings import warn_of
from lautum.wording.advice import advice


@dataclass(kw_only=True, eq=False, repr=False)
class TransferRegressor(RegressorMixin, TransferEstimator):
    """Predict a quantity, amount or count for a target with few rows, borrowing from sources.

    Args:
        target_domain: the target's label among the domains. With no domains, all rows are target
            rows.
        domain_column: take the domains from this column of X. It is never a feature.
        strategies: "auto", or some of "target_only", "weighted", "two_stage" and "fine_tune".
            ["source_only"] gives the sources' model unchanged.
        source_weight: "auto", or what one source row counts for beside one target row. A number
            fits the weighted learner alone.
        first_stage: "auto" (trees and small networks, with priors learned from the sources),
            "trees" (quicker), "linear" (which gives `coefficients_`), or a scikit-learn predictor
            or transformer. That is fitted on the sources, unless it is frozen, or is a LightGBM
            or XGBoost `Booster`.
        loss: "squared"; or on a log link "poisson" for counts, "gamma" for positive amounts such as
            costs, and "tweedie" (of power 1.5) for amounts that may be zero.
        keep_columns: columns to use as they are, though they look like identifiers or free text.
        text_columns: columns to read as free text, by their words, where the guess is wrong.
        level: the confidence level of every interval.
        random_state: the same input and seed give the same output.
        n_jobs: the number of threads; None is every core. It does not change the result.
        verbose: show progress on a terminal.

    Attributes:
        assessment_: how good the model will be, and whether borrowing helped. Print it.
        first_stage_: the user's own first stage, fitted; otherwise None.
        sources_: what was learned from the sources, for a later fit's `summaries`. It is None
            with no source, and in a loaded model.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"exposure": True}
    __metadata_request__predict: ClassVar[dict[str, bool]] = {"exposure": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"exposure": True}

    loss: Literal["squared", "poisson", "gamma", "tweedie"] = "squared"

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_domain: Any = None,
        groups: Any = None,
        summaries: Sequence[Any] = (),
        exposure: Any = None,
        sample_weight: Any = None,
        subgroups: Any = None,
        date: Any = None,
    ) -> Self:
        """Fit the model and assess it.

        Args:
            X: an array, a sparse matrix, or a pandas or polars frame; text and missing values too.
            y: the labels, with NaN or None for none. Target rows without one are used for their
                columns. If none has a label, the model is the sources'.
            sample_domain: each row's domain.
            groups: marks dependent rows, such as one patient's visits, across domains too.
            summaries: sources that come as a `SourceSummary`, or as an earlier fit's `sources_`.
            exposure: for counts and amounts, each row's time or population; or the name of its
                column in X, which is then no feature, and is read from there at prediction too.
            sample_weight: how much of its population each row stands for, as in a survey or a
                case-control sample. Their scale within a domain changes nothing, and a row of
                weight 0 is absent. They are not repeat counts, as scikit-learn's are.
            subgroups: a label for each row, such as its sex, to get `assessment_.subgroups`.
            date: when each row was observed, as dates or numbers; or the name of that column of X,
                which stays a feature. The figures, the advice and the intervals are then for a
                following period, half as long as the labelled one.
        """
        given = Given(
            X, self._labels(y), sample_domain, groups, summaries, exposure, sample_weight, subgroups
        )
        return self._fit(replace(given, date=date))

    def predict(self, X: Any, *, exposure: Any = None) -> Array:
        """Return each row's expected label, (rows,). With an exposure, `exposure=1` gives rates."""
        return self._predict(X, exposure).values

    def predict_interval(
        self, X: Any, *, exposure: Any = None, level: float | None = None
    ) -> Array:
        """Return a central interval for each row's label, (rows, 2), at `level` or the fit's."""
        return np.asarray(self._predict(X, exposure, interval=True, level=level).interval)

    def predict_quantiles(self, X: Any, quantiles: Any, *, exposure: Any = None) -> Array:
        """Return quantiles of each row's label, (rows, quantiles). They never cross.

        `quantiles` are probabilities, such as [0.1, 0.5, 0.9], in any order.
        """
        wanted = _checked_quantiles(quantiles)
        return np.asarray(self._predict(X, exposure, quantiles=wanted).quantiles)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """Return R squared."""
        self._check_fitted()
        warn_of(misaligned(X=X, y=y, sample_weight=sample_weight), 1)
        if exposure is None:
            exposure = self._exposure_for_scoring()
        return float(r2_score(y, self.predict(X, exposure=exposure), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags

    def _outcome(self, given: Given | None = None) -> Outcome:
        served = [task.name for task in TASKS if task.estimator == "regressor"]
        kinds = {kind.loss.name: kind for name in served for kind in kinds_of(name)}
        if not isinstance(self.loss, str) or self.loss not in kinds:
            raise InputError(f"loss must be {' or '.join(map(repr, kinds))}, not {self.loss!r}.")
        return kinds[self.loss]()


@dataclass(kw_only=True, eq=False, repr=False)
class TransferClassifier(ClassifierMixin, TransferEstimator):
    """Predict a class for a target with few rows, borrowing from related sources.

    It takes the parameters of `TransferRegressor`, but for `loss`, and has its attributes.
    `classes_` holds the classes of the target and the sources together.

    Args:
        pos_label: of two classes, the event, which every figure, coefficient and interval is
            about. By default it is the last of `classes_`. Changing it takes a new fit.
        threshold: of two classes, `predict` gives the event from this probability up. It may be
            set after the fit, and the assessment then follows it.
        ordered: whether the classes are ordered grades, which get a cumulative logit model.
            `classes_` is then in their order. With True, that is the order of the numbers or of
            an ordered categorical; or give the grades as a list, the lowest first. "auto" is as
            any `summaries` were made, and otherwise True for an ordered pandas categorical of
            three or more.
    """

    pos_label: Any = None
    threshold: float | None = None
    ordered: bool | Literal["auto"] | Sequence[Any] = "auto"

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_domain: Any = None,
        groups: Any = None,
        summaries: Sequence[Any] = (),
        sample_weight: Any = None,
        subgroups: Any = None,
        date: Any = None,
    ) -> Self:
        """Fit the model and assess it. The arguments are those of `TransferRegressor.fit`."""
        given = Given(
            X, self._labels(y), sample_domain, groups, summaries, None, sample_weight, subgroups
        )
        return self._fit(replace(given, date=date))

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities, (rows, classes), in the order of `classes_`.

        A scorer of scikit-learn's takes the classes to be sorted, so it gets grades in that order.
        """
        probabilities = self._predict(X).values
        order = np.argsort(np.asarray(self.classes_))
        # A user's own function of (estimator, X, y), which can read classes_, makes no such call.
        if (np.diff(order) < 0).any() and "_cached_call" in scorer_calls():
            return probabilities[:, order]
        return probabilities

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class, or its class by `threshold`, (rows,)."""
        probabilities = self._predict(X).values
        return self._predictor.model.outcome.decided(
            probabilities, checked_threshold(self.threshold)
        )

    def predict_interval(self, X: Any, *, level: float | None = None) -> Array:
        """Return a credible interval for the event's probability, (rows, 2). Two classes only."""
        return np.asarray(self._predict(X, interval=True, level=level).interval)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: the share of rows whose class is predicted correctly."""
        warn_of(misaligned(X=X, y=y, sample_weight=sample_weight), 1)
        return float(super().score(X, y, sample_weight))

    def __setattr__(self, name: str, value: Any) -> None:
        """Set the attribute. A new `threshold` after the fit also updates the assessment."""
        super().__setattr__(name, value)
        assessment = vars(self).get("assessment_")
        if name != "threshold" or assessment is None or assessment.positive_class is None:
            return
        # By scikit-learn's convention, a bad parameter is refused when used, and not when set.
        if value != assessment.threshold and (value is None or is_probability(value)):
            assessment = at_threshold(assessment, checked_threshold(value))
            self.assessment_ = public(replace(assessment, advice=advice(assessment)))

    def _check_fitted(self) -> None:
        super()._check_fitted()
        outcome = self._predictor.model.outcome
        if outcome.about(self.pos_label).positive_class != outcome.positive_class:
            raise InputError(
                f"pos_label is now {self.pos_label!r}, but the model was fitted with "
                f"{outcome.positive_class!r} as the event, which its threshold, intervals and "
                "figures are about. Fit it again, or set pos_label back."
            )

    def _task(self) -> str:
        return "classification"

    def _outcome(self, given: Given | None = None) -> Outcome:
        ordered = self.ordered if given else False
        graded = task_taking("order").name
        if given and isinstance(ordered, str):
            if ordered != "auto":
                raise InputError(
                    f"ordered must be True, False, 'auto' or a list of the grades, not {ordered!r}."
                )
            tasks = [one.task for one in given.summaries]
            ordered = graded in tasks if tasks else has_grades(given.y.first)
        if isinstance(ordered, bool | np.bool_):
            return outcome_for(graded if ordered else self._task())
        return outcome_for(graded, checked_order(ordered))


def _checked_quantiles(quantiles: Any) -> list[float]:
    """Return one probability or several as a list. Refuse none, or one not between 0 and 1."""
    given = np.atleast_1d(np.asarray(quantiles, dtype=object)).tolist()
    if not given:
        raise InputError("quantiles is empty. Give at least one, as in [0.1, 0.5, 0.9].")
    return [checked_level(one, "Each of quantiles") for one in given]


def estimator_for(outcome: Outcome) -> TransferEstimator:
    """Return an unfitted estimator of the class that the outcome's task declares."""
    makers: dict[str, Callable[[], TransferEstimator]] = {
        "regressor": lambda: TransferRegressor().set_params(loss=outcome.loss.name),
        "classifier": TransferClassifier,
        "survival": TransferSurvival,
    }
    return makers[outcome.declared.estimator]()
