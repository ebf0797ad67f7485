import io
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from lautum import TransferRegressor, report

PLOTS = [
    report.plot_errors,
    report.plot_path,
    report.plot_sources,
    report.plot_predictions,
    report.plot_coefficients,
]


def drawn(plot, assessment, **options):
    ax = Figure().subplots()
    assert plot(assessment, ax=ax, **options) is ax
    return ax


def line(ax, start):
    return next(one for one in ax.lines if one.get_label().startswith(start))


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_without_axes_a_figure_is_made(fitted):
    plt.switch_backend("agg")
    ax = report.plot_path(fitted().assessment_)
    assert ax.figure is plt.gcf()
    plt.close(ax.figure)


def test_errors_are_drawn_with_their_intervals(fitted):
    assessment = fitted("two").assessment_
    ax = drawn(report.plot_errors, assessment, metric="auc")
    assert names(ax) == ["This model", "Guessing", "Target only", "Sources only"]
    wanted = [model["auc"] for model in (assessment.metrics, *assessment.baselines.values())]
    ends = [end for one in wanted for end in (one.low, one.high, one.estimate)]
    assert [x for one in ax.lines for x in one.get_xdata()] == ends
    with pytest.raises(ValueError, match="Did you mean 'log_loss'"):
        drawn(report.plot_errors, assessment, metric="logloss")


def test_the_path_is_training_loss_with_the_gap_on_top(fitted):
    path = fitted().assessment_.path
    ax = drawn(report.plot_path, fitted().assessment_)
    total = path["train_loss"] + path["generalization_error"]
    np.testing.assert_allclose(line(ax, "Risk").get_xydata(), np.c_[path["alpha"], total])
    heights = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert set(heights) == {*path["train_loss"], *path["risk"]}


def test_of_many_sources_the_one_that_hurts_is_still_drawn(fitted):
    sources = pd.DataFrame(
        {
            "source": [f"s{i}" for i in range(200)],
            "rows": 10,
            "source_weight": np.linspace(1, 0, 200),
            "effect": ["helps"] * 199 + ["hurts"],
        }
    )
    ax = drawn(report.plot_sources, replace(fitted().assessment_, sources=sources))
    assert names(ax) == [*(f"s{i}" for i in range(14)), "s199"]
    assert "15 of 200" in ax.get_xlabel()


@pytest.mark.parametrize("task", ["regression", "count", "two", "many"])
def test_the_rows_drawn_average_to_the_bins_drawn(fitted, task):
    assessment = fitted(task).assessment_
    ax = drawn(report.plot_predictions, assessment)
    points = ax.collections[0].get_offsets()
    bins = line(ax, "Bin").get_xydata()
    assert len(points) == 30
    means = np.average(bins, axis=0, weights=assessment.calibration["rows"])
    np.testing.assert_allclose(points.mean(axis=0), means)
    unsaved = drawn(report.plot_predictions, replace(assessment, left_out=None))
    assert "Target rows" not in unsaved.get_legend_handles_labels()[1]
    np.testing.assert_array_equal(line(unsaved, "Bin").get_xydata(), bins)


def test_coefficients_come_surest_first_without_intercept_or_reference(fitted):
    assert names(drawn(report.plot_coefficients, fitted().assessment_)) == ["x", "kind=b"]


def test_with_nothing_to_draw_the_axes_say_why(fitted):
    bare = fitted(rows=2, sources=0, first_stage="auto").assessment_
    reasons = ["no estimate", "no source rows", "no source", "no estimate", '"linear"']
    for plot, reason in zip(PLOTS, reasons, strict=True):
        assert reason in drawn(plot, bare).texts[0].get_text()


@pytest.mark.parametrize("plot", PLOTS[2:])
def test_names_are_not_read_as_formulas(fitted, plot):
    ax = drawn(plot, fitted(name="$\\bad{$").assessment_)
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert "$\\bad{$" in "".join([*names(ax), ax.get_ylabel()])


@pytest.mark.parametrize("plot", PLOTS)
def test_a_model_in_place_of_its_assessment_is_refused(plot):
    with pytest.raises(ValueError, match=r"Pass model\.assessment_"):
        plot(TransferRegressor())
