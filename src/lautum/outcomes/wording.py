"""The words in which screens, reports and tables speak of an outcome."""

from dataclasses import dataclass

SUGGESTION = "Consider"  # starts a note that a screen shows too


@dataclass(frozen=True)
class Wording:
    """An outcome's phrases. Those with braces are templates for `str.format`."""

    label: str = "a number"  # what is predicted; it may name the count of {classes}
    guess: str = "a constant guess"  # the model without features; it may name its {value}
    measures: str = "{intervals} (the verdicts go by {risk})"  # ends the heading of their table
    output: str = "class"  # what each of several outputs is for
    prediction: str = "Prediction"  # an axis title
    percent_ticks: bool = True  # on that axis
    calibration: str = "Calibration"  # heads the plot of left-out predictions
    intercept: str = "intercept"  # what sets a published model's average prediction
    moved: str = "the prediction"  # what a reason raises or lowers
    limited_sum: str = "the sum of the terms"  # what a linear model's limits apply to
