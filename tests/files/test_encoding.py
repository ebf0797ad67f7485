import numpy as np
import pytest

from lautum.features.columns import unnamed_numbers
from lautum.features.encoder import fit_encoder


def test_ordinary_numbers_are_standardised():
    coded = np.random.default_rng(0).normal(50, 7, (60, 3))
    features = fit_encoder(coded, unnamed_numbers(3)).features(coded)
    assert features == pytest.approx((coded - coded.mean(axis=0)) / coded.std(axis=0))


def test_one_outlier_does_not_set_the_scale():
    coded = np.random.default_rng(0).normal(size=(200, 1))
    coded[7] = 99_999
    assert fit_encoder(coded, unnamed_numbers(1)).scale[0] < 2


def test_a_lone_cell_cannot_be_worked_out_from_the_mean_or_scale():
    coded = np.zeros((2, 40, 1))
    coded[:, 3, 0] = 3.1415926, 3.1431
    one, other = (fit_encoder(table, unnamed_numbers(1)) for table in coded)
    for name, value in vars(one).items():
        assert np.array_equal(value, getattr(other, name)), name
