"""Files of every format version still load, and the format never changes unannounced."""

import hashlib
import json
import runpy
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lautum
from lautum.storage.container import FORMAT_VERSION
from lautum.storage.files import read_file
from lautum.storage.kinds import EARLIER_FORMATS

pytestmark = pytest.mark.filterwarnings("ignore:This model was fitted by Lautum 0.1")
HERE = Path(__file__).parent
SAMPLES = runpy.run_path(str(HERE / "make_samples.py"))
FOLDERS = [HERE / f"format_{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_sample_files_predict_what_they_did_when_saved(folder):
    expected = json.loads((folder / "expected.json").read_text())
    assert expected.keys() == {file.stem for file in folder.glob("*.lautum")}
    for name, then in expected.items():
        now = SAMPLES["outputs"](lautum.load(folder / f"{name}.lautum"))
        assert (now["extrapolated"], now["verdict"]) == (then["extrapolated"], then["verdict"])
        # Single-precision sines differ between processors.
        np.testing.assert_allclose(now["values"], then["values"], rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(
            now["interval"] or 0, then["interval"] or 0, rtol=1e-5, atol=1e-5
        )


def test_stored_fields_change_only_with_the_format_version():
    recorded = json.loads((FOLDERS[-1] / "fields.json").read_text())
    current = SAMPLES["stored_fields"]()
    assert {kind: current.get(kind) for kind in recorded} == recorded, (
        "A stored type has changed. Raise FORMAT_VERSION, keep the older files loading, and run "
        "tests/storage/make_samples.py."
    )


def test_a_file_can_be_read_from_the_documented_layout_alone():
    path = FOLDERS[0] / "two_classes.lautum"
    whole = path.read_bytes()
    magic, version, document_size, arrays_size = struct.unpack_from("<8sIQQ", whole)
    assert (magic, version) == (b"\x89LAUTUM\n", 1)
    assert len(whole) == 28 + document_size + arrays_size + 32
    assert hashlib.sha256(whole[:-32]).digest() == whole[-32:]
    document = json.loads(whole[28 : 28 + document_size])
    place = document["contents"]["SavedModel"]["model"]["Model"]["weights"]["array"]
    start = 28 + document_size + place["offset"]
    weights = np.ndarray(place["shape"], place["dtype"], whole, start, order=place["order"])
    assert document["kind"] == "model"
    np.testing.assert_array_equal(weights, lautum.load(path)._predictor.model.weights)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_an_earlier_formats_table_is_what_its_release_wrote(version):
    recorded = json.loads((FOLDERS[version - 1] / "fields.json").read_text())
    written = {name: fields for kind in recorded.values() for name, fields in kind.items()}
    frozen = EARLIER_FORMATS[version - 1].FIELDS
    assert written == {name: sorted(frozen[name].split()) for name in written}


def test_format_1_still_loads_after_a_field_and_a_measure_are_added(tmp_path):
    """Edit a copy of the source as a later release might, and load the samples with it."""
    copy = shutil.copytree(Path(lautum.__file__).parent, tmp_path / "lautum")
    last_field = "    inputs: list[str] = field(default_factory=list)\n"
    for file, old, new in (
        ("assessment/result.py", last_field, f"{last_field}    added: str = 'since'\n"),
        ("outcomes/quantity.py", "measures = (", "measures = (Measure('added', 'New', ''), "),
    ):
        text = (copy / file).read_text()
        assert text.count(old) == 1
        (copy / file).write_text(text.replace(old, new))
    script = (
        "import json, sys, lautum\n"
        "print(json.dumps([lautum.load(path).assessment_.to_dict() for path in sys.argv[1:]]))"
    )
    paths = sorted(FOLDERS[0].glob("*.lautum"))
    done = subprocess.run(
        [sys.executable, "-c", script, *paths], cwd=tmp_path, capture_output=True, check=True
    )
    for path, later in zip(paths, json.loads(done.stdout), strict=True):
        assert later.pop("added") == "since"
        if later["task"] == "regression":
            own = (later["metrics"], later["left_out_metrics"])
            baselines = (*later["baselines"].values(), *later["left_out_baselines"].values())
            for figures in (*own, *baselines):
                assert figures.pop("added") == {"estimate": None, "low": None, "high": None}
        assert later == lautum.load(path).assessment_.to_dict()


def test_an_upgraded_file_is_saved_in_the_current_format(tmp_path):
    for path in FOLDERS[0].glob("*.lautum"):
        lautum.load(path).save(tmp_path / "again")
        assert read_file(tmp_path / "again").format_version == FORMAT_VERSION
        outputs = SAMPLES["outputs"]
        assert outputs(lautum.load(tmp_path / "again")) == outputs(lautum.load(path))
