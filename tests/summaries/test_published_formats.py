"""Tables as other programs print them give the same coefficients and standard errors."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

published = lautum.SourceSummary.from_coefficients
TERMS = ["age", "nodes", "dose"]
B = np.array([0.4, 1.2, -0.7])
SE = np.array([0.5, 0.1, 0.2])
Z = B / SE
LOW = B - 1.959964 * SE
HIGH = B + 1.959964 * SE
HR = np.exp(B)
P = ["0.42", "<2e-16", "0.0005"]
TABLES = {
    "lifelines": {
        **{"coef": B, "exp(coef)": HR, "se(coef)": SE},
        **{"coef lower 95%": LOW, "coef upper 95%": HIGH},
        **{"exp(coef) lower 95%": np.exp(LOW), "exp(coef) upper 95%": np.exp(HIGH)},
        **{"cmp to": 0.0, "z": Z, "p": 0.1, "-log2(p)": 3.3},
    },
    "coxph": {"coef": B, "exp(coef)": HR, "se(coef)": SE, "z": Z, "Pr(>|z|)": P},
    "coxph, robust": {"coef": B, "se(coef)": SE / 2, "robust se": SE, "z": Z},
    "coxph, conf.int": {
        **{"exp(coef)": HR, "exp(-coef)": 1 / HR},
        **{"lower .95": np.exp(LOW), "upper .95": np.exp(HIGH)},
    },
    "glm": {"Estimate": B, "Std. Error": SE, "z value": Z, "Pr(>|z|)": P, "": ["", "***", "."]},
    "confint": {"Estimate": B, "5 %": B - 1.644854 * SE, "95 %": B + 1.644854 * SE},
    "broom": {"estimate": B, "std.error": SE, "statistic": Z, "p.value": P},
    "broom, exponentiated": {"estimate": HR, "std.error": SE, "statistic": Z, "p.value": P},
    "stcox": {
        **{"Haz. ratio": HR, "Std. err.": SE * HR, "z": Z, "P>|z|": 0.1},
        **{"[95% conf.": np.exp(LOW), "interval]": np.exp(HIGH)},
    },
    "stcox, in short": {"Haz. Ratio": HR, "Std. Err.": SE * HR},
    "stcox, nohr": {"Coefficient": B, "Robust std. err.": SE},
    "stcox, one heading": {"Coef.": B, "[95% conf. interval]": LOW, "": HIGH},
    "statsmodels": {"coef": B, "std err": SE, "z": Z, "P>|z|": 0.1, "[0.025": LOW, "0.975]": HIGH},
    "PHReg": {"log HR": B, "HR": HR, "[0.025": np.exp(LOW), "0.975]": np.exp(HIGH)},
    "paper": {"HR": HR, "95% CI": [f"({a:.6f}-{b:.6f})" for a, b in np.exp([LOW, HIGH]).T]},
    "z alone": {"coef": B, "z": Z},
    "ours": {"hazard_ratio": HR, "standard_error": SE},
}


def assert_read(summary):
    assert [column.name for column in summary.columns] == TERMS
    np.testing.assert_allclose(summary.content.estimates, B, rtol=1e-5)
    np.testing.assert_allclose(summary.content.standard_errors, SE, rtol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_in_python_and_by_the_command(name, tmp_path):
    table = pd.DataFrame(TABLES[name], index=TERMS)
    assert_read(published(table, task="survival"))
    table.to_csv(tmp_path / "table.csv", index_label="_t" if "stcox" in name else None)
    assert_read(published(pd.read_csv(tmp_path / "table.csv"), task="survival"))
    arguments = [str(tmp_path / "table.csv"), "--output", str(tmp_path / "score")]
    done = CliRunner().invoke(app, ["summarize", *arguments, "--published", "--task", "survival"])
    assert done.exit_code == 0, done.output
    assert_read(lautum.load(tmp_path / "score"))


R_OUTPUT = """Call:
coxph(formula = Surv(time, status) ~ age + nodes + dose, data = trial)

  n= 228, number of events= 165

         coef exp(coef) se(coef)      z Pr(>|z|)
age    0.4000    1.4918   0.5000  0.800 0.423711
nodes  1.2000    3.3201   0.1000 12.000  < 2e-16 ***
dose  -0.7000    0.4966   0.2000 -3.500 0.000465 ***
---
"""
STATA_OUTPUT = """Cox regression with Breslow method for ties
------------------------------------------------------------------------------
          _t | Haz. ratio   Std. err.      z    P>|z|     [95% conf. interval]
-------------+----------------------------------------------------------------
         age |   1.491825   .7459123     0.80   0.424     .5599079    3.974834
       nodes |   3.320117   .3320117    12.00   0.000     2.729186    4.038999
        dose |   .4965853   .0993171    -3.50   0.000     .3355458    .7349131
------------------------------------------------------------------------------
"""
SEMICOLONS = """term;coef;95% CI;p
age;0,4;-0,579982 to 1,379982;0,42
nodes;1,2;1,004004-1,395996;<0,001
dose;-0,7;(-1,091993, -0,308007);<0,001
"""


@pytest.mark.parametrize("text", [R_OUTPUT, STATA_OUTPUT, SEMICOLONS])
def test_text_is_read_by_the_command(text, tmp_path):
    (tmp_path / "cox.txt").write_text(text)
    arguments = [str(tmp_path / "cox.txt"), "--output", str(tmp_path / "score")]
    done = CliRunner().invoke(app, ["summarize", *arguments, "--published", "--task", "survival"])
    assert done.exit_code == 0, done.output
    assert_read(lautum.load(tmp_path / "score"))


@pytest.mark.parametrize("name", ["lifelines", "coxph, conf.int", "coxph, robust", "PHReg"])
def test_a_table_is_read_as_text(name):
    assert_read(published(pd.DataFrame(TABLES[name], index=TERMS).to_string(), task="survival"))


def test_statas_factors_are_levels_and_no_line_is_passed_over():
    factor = "       |\n stage |\n    I  |  1  (base)\n   II  |  2  .5  2.77  0.006  1.225  3.265\n"
    text = STATA_OUTPUT.replace("        dose |", f"{factor}        dose |")
    score = published(text, task="survival")
    assert [column.categories for column in score.columns] == [(), (), ("I", "II"), ()]
    np.testing.assert_allclose(score.content.standard_errors[2:4], [np.nan, 0.25])
    with pytest.raises(ValueError, match=r"The line 'nodes .* is not a term with 5 figures"):
        published(R_OUTPUT.replace("3.3201", ""), task="survival")


def test_a_series_named_for_ratios_holds_ratios():
    ratios = pd.Series(HR, index=TERMS, name="exp(coef)")
    np.testing.assert_allclose(published(ratios, task="survival").content.estimates, B)


def test_a_column_that_is_not_understood_is_named():
    table = pd.DataFrame({"coef": B, "spread": SE}, index=TERMS)
    with pytest.raises(ValueError, match="'spread' is not understood"):
        published(table, task="survival", rows=100)
    with pytest.warns(lautum.LautumWarning, match="'spread' is not understood"):
        assert_read(published(table.assign(se=SE), task="survival"))


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"Odds ratio": HR}, "needs a column 'estimate' or 'hazard_ratio'"),
        ({"estimate": HR, "conf.low": np.exp(LOW), "conf.high": np.exp(HIGH)}, "holds ratios"),
        ({"coef": B, "beta": 2 * B}, "Keep one"),
    ],
)
def test_an_ambiguous_table_is_refused(columns, reason):
    with pytest.raises(ValueError, match=reason):
        published(pd.DataFrame(columns, index=TERMS), task="survival")


@pytest.mark.parametrize(
    "terms",
    [
        ["wardsouth", "factor(stage)2", "smokerTRUE", "`blood sugar`"],
        ["ward[T.south]", "C(stage, Treatment(reference=1))[T.2]", "smoker[T.True]", "blood sugar"],
        ["ward_south", "2.stage", "1.smoker", "blood_sugar"],
        ["ward=south", "stage2", "smoker", "blood sugar"],
    ],
)
def test_levels_in_other_notations(site, source_raw, terms):
    X, y = site(30)
    X = X.assign(stage=X.index % 3 + 1, smoker=X.index % 2 == 0)
    X = X.rename(columns={"dose": "blood sugar"})
    score = published(dict(zip(["_cons", *terms], [1, 2, 3, 4, 5], strict=True)), task="regression")
    expected = 1 + 2 * (X["ward"] == "south") + 3 * (X["stage"] == 2) + 4 * X["smoker"]
    np.testing.assert_allclose(source_raw(X, y, [score]), expected + 5 * X["blood sugar"])


def test_statsmodels_own_table_gives_its_own_predictions(site, source_raw):
    formulas = pytest.importorskip("statsmodels.formula.api")
    X, y = site(80)
    own = formulas.ols("y ~ age + dose + ward", X.assign(y=y)).fit()
    score = published(own.summary2().tables[1], task="regression")
    np.testing.assert_allclose(score.content.standard_errors, own.bse.iloc[1:])
    np.testing.assert_allclose(source_raw(X, y, [score]), own.predict(X))
    printed = published(str(own.summary()), task="regression").content
    np.testing.assert_allclose(printed.estimates, own.params.iloc[1:], atol=1e-4)
    np.testing.assert_allclose(printed.standard_errors, own.bse.iloc[1:], atol=1e-3)


def test_intervals_that_rest_on_the_studys_size_are_flagged(site, fitted):
    for errors, flagged in ((None, True), ({"age": 0.01}, False)):
        score = published({"age": 0.08}, task="regression", rows=500, standard_errors=errors)
        notes = fitted(*site(30), [score]).assessment_.inputs
        assert any("'age'" in note and "too narrow" in note for note in notes) == flagged
