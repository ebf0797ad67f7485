"""LightGBM cannot be imported on a machine without OpenMP."""

import subprocess
import sys

SCRIPT = """
import numpy as np, lautum
from lautum.cli import app
X = np.random.default_rng(0).normal(size=(200, 2))
given = X, X[:, 0] + np.sin(9 * X[:, 1])
site = np.arange(200) < 20
model = lautum.TransferRegressor(target_domain=True, first_stage="linear")
model.fit(*given, sample_domain=site).save("model")
print(len(lautum.load("model").predict(X)))
try:
    lautum.TransferRegressor(target_domain=True).fit(*given, sample_domain=site)
except ValueError as error:
    print(error)
"""


def test_a_linear_fit_works_and_trees_say_what_to_install(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    rows, message = done.stdout.splitlines()
    assert rows == "200"
    assert "brew install libomp" in message and "libgomp1" in message
