"""The results that users hold, which print and save.

Each adds those methods to the plain record of the same name. The lower layers, which do the
printing and saving, know only the records.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

from lautum.assessment import result
from lautum.assessment.evaluation import result as evaluation
from lautum.sources import learned, summary
from lautum.sources.published.summary import published_summary
from lautum.storage.parts import with_bare_trees
from lautum.storage.sources import save_sources
from lautum.storage.summaries import save_summary
from lautum.wording import screen
from lautum.wording.evaluation import evaluation_text
from lautum.wording.summary import describe, describe_sources


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment(result.Assessment):
    """How good the model will be on new target rows, and whether borrowing helped.

    Print it for a summary. No figure comes from a row that its model had seen.

    Attributes:
        advice: whether the model is of use, and what to do next.
        use_verdict: "useful" when the model clearly beats a constant guess, "no_better" when it
            all but surely gains under 2% on that, otherwise "unclear".
        use_probability: the chance that it beats that guess on new rows; None with no verdict.
        borrow_probability: the chance that it beats a model of the target's rows alone; None if it
            borrows nothing, or there is no verdict.
        family: for an amount, "gamma" or "tweedie"; otherwise None.
        cause: of competing causes, the one that `predict` and the figures are about.
        positive_class: of two classes, the event, which every figure is about.
        events: how many target rows have the event.
        constant: the constant guess: the target's mean label or rate, or its commonest class.
        target_rows: the labelled ones. With none, the model is the sources', and `metrics` is a
            forecast from their errors when each is left out.
        unlabelled_rows: the target's other rows.
        groups: how many groups, such as patients, the labelled rows form; None if each is its own.
        verdict: "borrow" or "target_only" when one is clearly better, otherwise "unclear".
        update_verdict: "update" when the model clearly beats the sources' model unchanged,
            "source_only" when it clearly loses to it, otherwise "unclear".
        metrics: each measure's `estimate`, `low` and `high`. Its losses also draw on the sources'
            errors when each is left out.
        left_out_metrics: the same, from the target's left-out rows alone.
        baselines: as `metrics`, for "constant", "target_only" and "source_only".
        left_out_baselines: the same, from the target's left-out rows alone.
        time_cost: with `fit(date=)`, `metrics` and `baselines` are for a following `period`. For
            the `model` and each baseline, this has the `mean` and `deviation` of the log of the
            loss there over that in the labelled period. With no date, it is None.
        same_period_metrics: with a date, `metrics` as they are for the labelled period.
        horizon: for an event in time, the time by which its risk is predicted and counted.
        curves: for an event in time, `predicted` and `observed` survival at each `time` and
            `risk_group`.
        threshold: the probability from which the model predicts the event, if one is set.
        proportional_hazards: for an event in time, a test of whether the effect of the risk score
            and of each leading `column` changes over time: `chi_squared`, `degrees_of_freedom`,
            `p_value` and Holm's `adjusted_p_value`. It is empty with under ten events.
        thresholds: for two classes or an event by the horizon, a row per `threshold`:
            `sensitivity`, `specificity`, `ppv`, `npv`, `error_rate` and `net_benefit`, each with
            `_low` and `_high`, and `net_benefit_all`, that of acting on every row.
        importance: a row per `column`, most important first. Its `importance` is how far it moves
            the prediction, as a standard deviation on the scale of the label, its logarithm or
            its log-odds. `change` is the same for what the target altered in the sources' model.
        profiles: the mean prediction of this model (`target`) and the sources' (`sources`), as a
            leading `column` is set to each numeric `value` or each category (`level`). Among many
            classes, it is the probability of the class that moves most, which `of` names.
        subgroups: a row per `subgroup`, with its `rows`, any `groups`, and measures. A saved file
            pools those of under five rows.
        counts: a row per `site`, the target first: its `rows`, `groups`, `events` and
            `rows_with_gaps` (those with a missing value). The last two are NaN where withheld.
        characteristics: a row per `site`, `column` and `level`, with its `rows` and their `share`.
            A number has the level "", with its `median`, `lower_quartile` and `upper_quartile`;
            a date is in days since 1970. The column "(all rows)" has each site's `rows` and
            `groups`. What rests on under five rows or groups is NaN, as is what would give it away.
        strategies: a row per strategy, with its share of the model and its risk. Its `iskl` is
            the mean of its candidates' information, each by its share of the strategy: the
            symmetrized KL information between a Gibbs draw of the weights and the target's rows, in
            nats. A draw's gap can be far larger than the model's. `risk` is `train_loss` plus
            `generalization_error`; `difference` is that less target-only's, with `difference_se`.
            `alpha` is the target's share of the loss, m / (m + weight x source rows) for m target
            rows; it is 1 except in "weighted".
        sources: a row per source, with its `source_weight` and `effect`.
        path: the paper's weighted learner as the sources' weight grows, with its `risk`, inverse
            temperature `gamma` and information `iskl`. Its `squared_bias` and `variance` are what
            they add to the risk; `squared_bias` is found by subtraction, so it may fall below 0.
            `risk_own_intercept` is the risk when the target keeps an intercept of its own. The
            prior is not target-only's, so their risks differ at a `source_weight` of 0.
        columns: each column's `type`, whether it was `used`, and a `note` of how, or of why not.
        shift: a row per column, largest first: how far the target's values lie from the sources',
            in standard deviations, and in what way.
        calibration: left-out predictions and labels, averaged in bins of five rows or more. For
            many classes, the likeliest class's probability and how often it was right.
        coefficients: the model's table, with `first_stage="linear"`.
        left_out: each target row's label and left-out prediction. It is never saved.
        warnings: what makes these figures less certain.
        doubts: in a sentence each, the warnings to settle before relying on the figures.
        inputs: notes on how the input was read, and on a loss that may suit it better.
    """

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report as one self-contained page. Given a path, also write it there."""
        from lautum.report import assessment_page  # Matplotlib is slow to import

        return assessment_page(self, path)

    def _repr_html_(self) -> str:
        from lautum.report import assessment_page

        return assessment_page(self, fragment=True)

    def __str__(self) -> str:
        return screen.as_text(self)

    __repr__ = __str__


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(evaluation.Evaluation):
    """Whether a model does as expected on new rows, and which columns have moved. Print it.

    Attributes:
        verdict: "worse" when the loss is clearly above the expected, "as_expected" when it is near
            or below that and is surely not twice it, otherwise "unclear".
        reason: why, in a word. For "worse": "higher_loss", "miscalibrated" (a new intercept would
            remove most of the excess), "no_better" (guessing now clearly beats it) or
            "new_classes". For "as_expected": "similar_loss", "lower_loss" or "biased" (a new
            intercept would clearly lower the loss all the same).
            For "unclear": "imprecise", "no_labels", "few_rows", "same_labels",
            "short_follow_up", "no_expectation", "fitted_rows" or "new_classes".
        advice: the same in sentences, with what to do.
        metrics: each measure's `estimate`, `low` and `high` on the labelled rows; NaN if unknown.
        expected: the same, as the model's assessment gave them.
        guessing: the same, for the constant guess that suits these rows best.
        shift: a row per `column`, first those that `moved` beyond chance. Its `shift` is how far
            it lies from the rows of the fit, in standard deviations, and `detail` says how, or why
            it was not compared. `factor` is what its values seem to be multiplied by, if anything.
        calibration: `predicted` and `observed`, averaged in bins of ten `rows` or more.
        thresholds: as in an assessment, for these rows, or for 100,000 of them.
        proportional_hazards: likewise.
        rows: how many were used for the shift.
        labelled_rows: how many of them were scored.
        extrapolated_rows: how many of them lie outside what the model saw.
        events: how many labelled rows have the event.
        groups: how many groups the labelled rows form; None if each is its own.
        until: for an event in time, the time up to which the rows were scored.
        warnings: what makes these figures less certain.
        assessment: the model's own, which is not in `to_dict()`.
    """

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the report as one self-contained page. Given a path, also write it there."""
        from lautum.report.evaluation import evaluation_page  # Matplotlib is slow to import

        return evaluation_page(self, path)

    def _repr_html_(self) -> str:
        from lautum.report.evaluation import evaluation_page

        return evaluation_page(self, fragment=True)

    def __str__(self) -> str:
        return evaluation_text(self)

    __repr__ = __str__


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SourceSummary(summary.SourceSummary):
    """A source without its rows, for `fit(..., summaries=[...])`.

    Make one with `lautum.summarize` or `SourceSummary.from_coefficients`, or open one with
    `lautum.load`. Print it to read what it discloses.

    A fit matches its columns, categories and classes to the target's by name. Codes that one site
    read as numbers and the other as categories become categories. The model has the classes of
    both, so the target may have just one. If only one side's times have a zone, the target's are
    read as the source's were; that is refused if the zone had several offsets. The advice names
    any column that leaked the label in the source, unless it is in `keep_columns`.

    Attributes:
        name: what an assessment calls it.
        task: "regression", "classification", "ordinal", "count", "amount" or "survival".
        label: the name of what it predicts, if known.
        classes: their names; grades stand in their order.
        event: of two classes, the one that was named as the event, if any.
        rows: how many it stands for, if known.
        notes: what was withheld or pooled.

    The other fields are internal.
    """

    @classmethod
    def from_coefficients(
        cls,
        coefficients: Any,
        *,
        task: str,
        standard_errors: Any = None,
        rows: int | None = None,
        label: str | None = None,
        classes: Sequence[Any] | None = None,
        baseline_survival: Mapping[float, float] | None = None,
        name: str | None = None,
    ) -> "SourceSummary":
        """Return a published linear, logistic, Poisson or Cox model as a source.

        For a threshold, a square or a product, add that column to your own table and name it as a
        term, as in "age>=65". The term "sex=male" is a level of `sex`, or else your column of that
        very name. A term that the target lacks counts as zero, with a warning; with no labels to
        make up for it, that is refused. A missing number takes the target's mean, unless the table
        has an `if_missing` column.

        A table may give standard errors, confidence limits or z. A `standard_error` is the
        coefficient's, and Stata's "Std. err." beside a ratio is the ratio's. Any other column is
        named in a warning, or refused if it may hold the errors.

        Args:
            coefficients: from each term to its coefficient, in the data's own units, as a dict or
                a series. A term is "intercept", a column's name, or "column=level". Or a frame
                with the terms in its index or a `term` column, `estimate` (or `odds_ratio`,
                `rate_ratio` or `hazard_ratio`), and optionally `standard_error`. Or the table
                of lifelines, statsmodels, R or Stata, as a frame or as the text that it prints.
            task: "regression", "classification" (two classes), "count", "amount" or "survival".
            standard_errors: from each term to its coefficient's standard error, if known.
            rows: the size of the study, if known. Without standard errors it may give intervals
                that are too narrow. With neither, the study counts as 1,000 rows, and the target's
                rows choose how much of that to use.
            label: the name of what the model predicts.
            classes: the two classes as your labels write them, the event second. By default
                0 and 1, or False and True.
            baseline_survival: for a Cox model, from one or more times to the survival of a subject
                whose terms add up to 0. Terms such as "baseline_survival(365)" say the same. If
                the model subtracts a mean score, give that as a negative intercept.
            name: what the assessment calls this source.
        """
        record = published_summary(
            coefficients, task, standard_errors, rows, label, classes, baseline_survival, name
        )
        return public(record)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `lautum.load`, `lautum inspect` and `lautum fit --source`."""
        save_summary(self, path)

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle, which hold no more than the saved file."""
        return vars(with_bare_trees(self))

    def __str__(self) -> str:
        return "\n".join(describe(self))


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSources(learned.LearnedSources):
    """What a fit learned from its sources: a model's `sources_`.

    Give it to a later fit, as in `fit(X, y, summaries=[sources])`, with all of the target's rows.
    It holds no row, and nothing of the target. Print it to read what it discloses.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `lautum.load`, `lautum inspect` and `lautum fit --source`."""
        save_sources(learned.LearnedSources(self.parts), path)

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle, which hold no more than the saved file."""
        return vars(with_bare_trees(self))

    def __str__(self) -> str:
        return "\n".join(describe_sources(self))


_PUBLIC_CLASSES: dict[type, type] = {
    result.Assessment: Assessment,
    summary.SourceSummary: SourceSummary,
    learned.LearnedSources: LearnedSources,
}


@overload
def public(record: result.Assessment) -> Assessment: ...
@overload
def public(record: summary.SourceSummary) -> SourceSummary: ...
@overload
def public(record: learned.LearnedSources | None) -> LearnedSources | None: ...
def public(record: Any) -> Any:
    """Return a plain record as its public class, with the same fields; anything else as it is."""
    kind = _PUBLIC_CLASSES.get(type(record))
    return record if kind is None else kind(**vars(record))
