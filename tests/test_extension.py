"""New outcomes, a member and a first stage, each written as it would be in a file of its own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import GammaRegressor, LogisticRegression
from typer.testing import CliRunner

import lautum
from lautum import stages, tuning
from lautum.cli import make_app
from lautum.engine.losses import Loss
from lautum.features.columns import as_numbers
from lautum.features.encoder import fit_encoder
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.features.recoding import Recoded
from lautum.fitting.first_stage import FirstStage, Start
from lautum.outcomes.intervals import mean_loss
from lautum.outcomes.measures import Measure
from lautum.outcomes.outcome import Conversion, Outcome, Strata
from lautum.outcomes.scalar import Scalar
from lautum.outcomes.tasks import TASKS, LabelColumn, Task
from lautum.rows import RESPONSE, Labels
from lautum.sources import members
from lautum.sources.members.member import Member
from lautum.support.arrays import Array
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
DEVIANCE = Measure("gamma_deviance", "Gamma deviance", "Lower is better.")


class GammaLoss(Loss):
    name = "cost"
    link = "log"

    def mean(self, raw):
        return np.exp(raw)

    def value(self, labels, raw):
        ratio = labels / np.exp(raw[:, 0])
        return ratio - np.log(ratio) - 1

    def gradient_curvature(self, labels, raw):
        ratio = labels[:, None] / np.exp(raw)
        return 1 - ratio, ratio


class Cost(Scalar):
    task = "cost"
    loss = GammaLoss()
    tree_objective = "gamma"
    measures = shown = (DEVIANCE,)
    risk = DEVIANCE

    def constant_label(self, label):
        return "Every amount is the same."

    def intercept(self, rows):
        return np.log([rows.mean(rows.rates)])

    def unit(self, labels):
        return 1.0

    def raw_of(self, predictor, X):
        return np.log(predictor.predict(X))

    def conversion(self, theirs, rows, label_factor):
        return Conversion(np.ones((1, 1)), -np.log([label_factor]))

    def raw_limits(self, low, high, rows):
        return np.log(np.maximum(low, 1e-9)), np.log(high)

    def evened(self, labels):
        return np.log(labels)

    def restored(self, evened):
        return np.exp(evened)

    def spread(self, mean, dispersion, variance):
        return np.sqrt(dispersion + variance)

    def measure(self, trial):
        return {
            DEVIANCE: mean_loss(
                self.losses(trial.rows, trial.raw), trial.confidence_level, trial.rows
            )
        }


class ScaledCost(Cost):
    """It has an extra parameter, which its predictions read."""

    parameter_shapes = property(lambda self: {"scale": (1,)})

    def for_new_rows(self):
        return replace(self, parameters={"scale": np.array([10.0])})

    def prediction(self, raw):
        return super().prediction(raw) * self.parameters.get("scale", 1)


class BinomialLoss(Loss):
    """The negative log-likelihood of a share of so many trials, where raw is the log odds."""

    name = "binomial"
    link = "logit"
    columns = (RESPONSE, "trials")

    def mean(self, raw):
        return expit(raw)

    def value(self, labels, raw):
        share, trials = labels.T
        return trials * (np.logaddexp(0, raw[:, 0]) - share * raw[:, 0])

    def gradient_curvature(self, labels, raw):
        share, trials = np.hsplit(labels, 2)
        chance = expit(raw)
        return trials * (chance - share), trials * chance * (1 - chance)


class Proportion(Outcome):
    """Successes of trials. A prediction is the chance of success."""

    task = "proportion"
    loss = BinomialLoss()
    tree_objective = "cross_entropy"
    risk = Measure("binomial_loss", "Binomial loss", "Lower is better.")
    measures = shown = (risk,)

    def read(self, y, name_row, more_classes=None):
        return as_numbers(y), None

    def coded(self, first, y, name_row):
        trials = np.where(np.isnan(first), 1, as_numbers(y["trials"]))
        for row in np.flatnonzero((first < 0) | (first > trials) | ~(trials > 0)):
            raise InputError(f"The successes of {name_row(row)} do not fit its trials.")
        return Labels({RESPONSE: first / trials, "trials": trials})

    def as_given(self, rows):
        return rows.labels

    def strata(self, y, name_row):
        return Strata(np.where(y.isna(), -1, 0), [0.0])

    def constant_label(self, label):
        return "Every share is the same."

    def intercept(self, rows):
        trials = rows.weight * rows.y["trials"]
        share = (trials @ rows.labels + 0.5) / (trials.sum() + 1)
        return logit([share]) - rows.mean(rows.offset)

    def unit(self, labels):
        return 2.0

    def mean_limits(self, rates):
        return 0.01, 0.99

    def raw_of(self, predictor, X):
        return logit(np.clip(predictor.predict(X), 0.01, 0.99))

    def conversion(self, theirs, rows, label_factor):
        return Conversion(np.ones((1, 1)), np.zeros(1))

    def interval(self, raw, variance, noise):
        half = ndtri((1 + noise.confidence_level) / 2) * np.sqrt(variance)
        return expit(raw + np.outer(half, [-1, 1]))

    def measure(self, trial):
        losses = self.losses(trial.rows, trial.raw)
        return {self.risk: mean_loss(losses, trial.confidence_level, trial.rows)}


PROPORTION = Task(
    "proportion",
    (f"{__name__}:Proportion",),
    (
        LabelColumn("successes", "number", "How many of the trials succeeded."),
        LabelColumn("trials", "number", "How many there were."),
    ),
    title="Proportion",
)
FEATURES = ["a", "b", "c"]
COUNTS = ["successes", "trials"]


@dataclass(frozen=True)
class Wave(Member):
    """The sinusoid in the first column that fits the sources best."""

    frequency: float
    intercept: Array  # (outputs,)
    amplitudes: Array  # (2, outputs)

    stored_name = "Wave"
    disclosure = "A sinusoid in the first column."
    share = 0.7
    width = 2

    @classmethod
    def suits(cls, data):
        return data.work.columns[0].kind == "number" and data.work.outcome.loss.is_quadratic

    @classmethod
    def fit(cls, data):
        fits = []
        for frequency in np.linspace(1, 30, 291):
            phase = frequency * data.rows.inputs[:, 0]
            design = np.column_stack([np.ones(len(phase)), np.sin(phase), np.cos(phase)])
            found, squares, *_ = np.linalg.lstsq(design, data.rows.labels[:, None])
            fits.append((squares[0], cls(float(frequency), found[0], found[1:])))
        return min(fits, key=lambda fit: fit[0])[1]

    def features(self, coded):
        phase = self.frequency * coded[:, 0]
        return np.nan_to_num(np.column_stack([np.sin(phase), np.cos(phase)]))

    def predictor(self, base):
        return LinkPredictor(self.intercept, (Term(self, self.amplitudes),))


class Stumps(FirstStage):
    """The sources' mean label on each side of the first column's median."""

    name = "stumps"

    def fit(self, data, sources, settings):
        super().fit(data, sources, settings)
        rows = data.source_rows()
        above = rows.inputs[:, 0] > np.median(rows.inputs[:, 0])
        self.means = rows.labels[~above].mean(), rows.labels[above].mean()
        # A number held within a sliver round the median is a step.
        self.step = fit_encoder(
            np.median(rows.inputs[:, 0]) + np.array([[0], [1e-6]]), data.columns[:1]
        )

    def source_maps(self):
        return super().source_maps() | {"step": self.step}

    def starts(self, stack):
        low, high = self.step.features(np.array([[-1e9], [1e9]]))[:, 0]
        slope = (self.means[1] - self.means[0]) / (high - low)
        weights = stack.weights(self.means[0] - slope * low, step=slope)
        return [*super().starts(stack), Start(weights, tuning.FINE_TUNE_OTHER, None)]


def run(words, code=0):
    result = CliRunner().invoke(make_app(), words.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_new_outcome_is_fitted_summarized_shown_and_saved(request, tmp_path):
    TASKS.append(Task("cost", (f"{__name__}:Cost",), checks="numbers"))
    request.addfinalizer(TASKS.pop)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1040, 3))
    y = rng.gamma(4, np.exp(X[:, 0] / 2 - X[:, 1] / 4) / 4)
    summary = lautum.summarize(X[540:], y[540:], task="cost", trees=True)
    model = lautum.TransferRegressor(loss="cost", target_domain=True)
    model.fit(X[:540], y[:540], sample_domain=np.arange(540) < 40, summaries=[summary])

    peer = GammaRegressor(alpha=0).fit(X, y).predict(X)
    assert np.abs(np.log(model.predict(X) / peer)).mean() < 0.1
    low, high = model.predict_interval(X).T
    assert 0.8 < np.mean((low < y) & (y < high)) < 0.99
    assert "Gamma deviance" in str(model.assessment_)
    assert "Gamma deviance" in model.assessment_.to_html()
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(lautum.load(tmp_path / "model").predict(X), model.predict(X))


def test_an_outcomes_extra_parameters_are_saved_with_its_model(request, tmp_path):
    TASKS.append(Task("cost", (f"{__name__}:ScaledCost",), checks="numbers"))
    request.addfinalizer(TASKS.pop)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    model = lautum.TransferRegressor(loss="cost", first_stage="linear")
    model.fit(X, rng.gamma(4, 1 / 4, 60)).save(tmp_path / "model")
    assert lautum.load(tmp_path / "model").predict(X).mean() == pytest.approx(10, rel=0.2)


@pytest.fixture
def batches(request, tmp_path, monkeypatch):
    """Rows whose large batches follow another slope, so a fit that ignored the trials would err."""
    TASKS.append(PROPORTION)
    request.addfinalizer(TASKS.pop)
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(660, 3)), columns=FEATURES)
    trials = rng.choice([2, 30], len(table))
    chance = expit(np.where(trials == 30, 1.0, -0.5) * table["a"] - table["b"] / 2)
    return table.assign(successes=rng.binomial(trials, chance), trials=trials)


def error_from_logistic_regression(predicted, table):
    """Return the mean distance from scikit-learn's fit to the single trials."""
    X = table[FEATURES].to_numpy()
    weights = np.r_[table["successes"], table["trials"] - table["successes"]]
    peer = LogisticRegression()  # such heavy rows leave it all but unpenalized
    peer.fit(np.r_[X, X], np.repeat([1, 0], len(X)), sample_weight=1e6 * weights)
    return np.abs(predicted - peer.predict_proba(X)[:, 1]).mean()


def test_a_label_of_two_columns_agrees_with_an_independent_fit(batches):
    model = lautum.TransferRegressor(loss="binomial", first_stage="linear")
    model.fit(batches[FEATURES], batches[COUNTS])
    assert error_from_logistic_regression(model.predict(batches[FEATURES]), batches) < 0.005

    unweighted = batches.assign(successes=batches["successes"] / batches["trials"], trials=1)
    assert error_from_logistic_regression(model.predict(batches[FEATURES]), unweighted) > 0.05
    with pytest.raises(ValueError, match="successes of row 0 do not fit"):
        model.fit(batches[FEATURES], batches[COUNTS].assign(successes=31))
    with pytest.raises(ValueError, match="only the columns 'successes'"):
        model.fit(batches[FEATURES], batches["successes"])


def test_a_label_of_two_columns_goes_through_saved_sources_and_models(batches):
    X = batches[FEATURES]
    own = batches[:60]
    model = lautum.TransferRegressor(loss="binomial", target_domain=0)
    model.fit(X, batches[COUNTS], sample_domain=(np.arange(660) + 140) // 200)
    model.sources_.save("sources.lautum")
    model.save("model.lautum")
    np.testing.assert_array_equal(lautum.load("model.lautum").predict(X), model.predict(X))
    assert error_from_logistic_regression(model.predict(X), batches) < 0.05
    assert "Binomial loss" in model.assessment_.to_html()

    summary = lautum.summarize(batches[60:], COUNTS, task="proportion")
    for source in (lautum.load("sources.lautum"), summary):
        later = lautum.TransferRegressor(loss="binomial", first_stage="linear")
        later.fit(own[FEATURES], own[COUNTS], summaries=[source])
        assert later.assessment_.sources["rows"].sum() == 600
        assert error_from_logistic_regression(later.predict(X), batches) < 0.03


def test_a_label_of_two_columns_has_flags_in_the_command(batches):
    batches[:60].to_csv("own.csv", index=False)
    batches[60:].to_csv("other.csv", index=False)
    batches[FEATURES].to_csv("new.csv", index=False)
    label = "--successes successes --trials trials"
    assert "How many there were." in run("sites --help")
    assert "takes --trials and --successes" in run("fit own.csv --trials trials", 2)
    assert "Task: proportion" in run(f"summarize other.csv {label} --output other.lautum")
    fit = f"fit own.csv {label} --task proportion --source other.lautum --first-stage linear"
    assert "Binomial loss" in run(f"{fit} --save model.lautum")
    run("predict model.lautum new.csv --output predicted.csv")
    predicted = pd.read_csv("predicted.csv")["prediction"]
    assert error_from_logistic_regression(predicted, batches) < 0.03


def test_a_new_first_stage_is_borrowed_from_and_saved(request, tmp_path):
    stages.KINDS.append(Stumps)
    request.addfinalizer(stages.KINDS.pop)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1020, 2))
    y = 3 * (X[:, 0] > 0) + rng.normal(0, 0.3, 1020)
    errors = {}
    for stage in ("linear", "stumps"):
        model = lautum.TransferRegressor(first_stage=stage, target_domain=True)
        model.fit(X, y, sample_domain=np.arange(1020) < 20).save(tmp_path / "model")
        errors[stage] = np.mean((lautum.load(tmp_path / "model").predict(X) - y) ** 2)
    assert errors["stumps"] < 0.5 * errors["linear"]


def test_a_new_member_is_fitted_blended_saved_and_recoded(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"hour": rng.uniform(-3, 3, 500), "load": rng.normal(size=500)})
    table["y"] = 2 * np.sin(20 * table["hour"]) + rng.normal(0, 0.3, 500)
    table[:20].to_csv("target.csv", index=False)
    table[20:170].to_csv("source.csv", index=False)
    # Columns are sorted by name, so one more moves "hour" from the place where it was fitted.
    table["age"] = rng.normal(size=500)
    table[:20].to_csv("wider.csv", index=False)
    table[170:].to_csv("new.csv", index=False)
    new = table[170:]

    def predictions(target, source, flags=""):
        run(f"fit {target} --source {source} --label y --save model.lautum {flags}")
        run("predict model.lautum new.csv --output predicted.csv")
        return pd.read_csv("predicted.csv")["prediction"]

    def error(predicted):
        return np.mean((predicted.to_numpy() - new["y"]) ** 2)

    without = predictions("target.csv", "source.csv")
    members.KINDS.append(Wave)  # the one line of registration
    request.addfinalizer(members.KINDS.pop)

    from_rows = predictions("target.csv", "source.csv", "--save-sources sources.lautum")
    assert error(from_rows) < 0.3 * error(without)
    loaded = lautum.load("model.lautum").predict(new[["hour", "load"]])
    np.testing.assert_allclose(loaded, from_rows, atol=1e-5)

    blend = lautum.load("sources.lautum").parts[0].source_models.blend
    assert blend.members[-1].frequency == pytest.approx(20)
    assert blend.weights == pytest.approx([0, 0, 1])  # left-out rows show that it is right
    assert error(predictions("wider.csv", "sources.lautum")) < 0.3 * error(without)
    assert any(
        isinstance(one, Recoded) for one in lautum.load("model.lautum")._predictor.model.maps
    )
    for file in ("sources.lautum", "model.lautum"):
        assert Wave.disclosure in run(f"inspect {file}")
