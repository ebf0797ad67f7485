"""A file that is not as it was saved ends in a clear error."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lautum
from lautum.storage import container
from lautum.storage.files import read_file
from lautum.storage.inventory import everything, inventory
from lautum.support.errors import InputError
from lautum.support.limits import MAX_MODEL_BYTES

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
quick = settings(max_examples=60, deadline=None, derandomize=True)
PLACES = st.integers(0, 40) | st.integers(-40, -1) | st.integers(0, 10**6)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "model.lautum"


def refusal(path, whole):
    path.write_bytes(whole)
    with pytest.raises(InputError) as raised:
        lautum.load(path)
    assert str(path) in str(raised.value)
    return str(raised.value)


@quick
@given(place=PLACES)
def test_a_cut_file_is_refused(small_file, path, place):
    length = place % len(small_file)
    assert ("cut short" if length else "is empty") in refusal(path, small_file[:length])


@quick
@given(place=PLACES, bit=st.integers(0, 7))
def test_any_flipped_bit_is_refused(small_file, path, place, bit):
    whole = bytearray(small_file)
    whole[place % len(whole)] ^= 1 << bit
    assert any(word in refusal(path, whole) for word in ("damaged", "altered", "cut short"))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda whole: whole + b"\n", "has been altered"),
        (lambda whole: whole.replace(b"\n", b"\r\n"), "a transfer as text"),
        (lambda whole: whole.decode("latin-1").encode(), "a transfer as text"),
        (lambda whole: whole.replace(b"north", b"NORTH"), "checksum does not match"),
        (lambda whole: b"LAUTUM,b\n1,2\n", "not a file that Lautum saved"),
        (lambda whole: pickle.dumps({"a": 1}), "is a pickle"),
    ],
)
def test_the_reason_is_given(small_file, path, change, reason):
    assert reason in refusal(path, change(small_file))


def test_a_newer_format_or_kind_asks_for_an_upgrade(small_file, path, sealing):
    document, arrays = sealing.opened(small_file)
    newer = sealing.sealed(b"not JSON any more", b"", container.FORMAT_VERSION + 1)
    assert "newer Lautum" in refusal(path, newer)
    assert "Upgrade" in refusal(path, sealing.sealed(document | {"kind": "forest"}, arrays))


def test_a_missing_file_or_a_folder_is_named(small_file, path):
    path.write_bytes(small_file)
    with pytest.raises(InputError, match=r"Did you mean 'model\.lautum'"):
        lautum.load(path.with_name("modle.lautum"))
    with pytest.raises(InputError, match="is a folder"):
        lautum.load(path.parent)


@pytest.mark.parametrize("sizes", [(10, MAX_MODEL_BYTES), (container.MAX_DOCUMENT_BYTES + 1, 0)])
def test_an_oversized_file_is_refused_unread(small_file, tmp_path, sizes):
    path = tmp_path / "huge.lautum"
    with path.open("wb") as file:  # sparse, so it takes no room
        file.write(small_file[:12] + np.array(sizes, "<u8").tobytes())
        file.truncate(28 + sum(sizes) + 32)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the limit is"):
            lautum.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_model_past_the_limit_is_not_written(boosted, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        boosted.save(tmp_path / "model.lautum")
    assert not list(tmp_path.iterdir())


def _map(model, name):
    return next(map_[name] for map_ in model["maps"]["tuple"] if name in map_)


def _first_tree(model, key, words):
    trees = _map(model, "Trees")
    before, _, after = trees["text"].partition(f"\n{key}=")
    line, _, rest = after.partition("\n")
    trees["text"] = f"{before}\n{key}={' '.join([words, *line.split()[1:]])}\n{rest}"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: m.pop("level"), "lacks or adds the fields ['level']"),
        (lambda m: m.update(level="0.9"), "Model.level has the wrong type"),
        (lambda m: m.update(residual_quantile=10**400), "residual_quantile has the wrong type"),
        (lambda m: m.update(level=1.5), "level is not between"),
        (lambda m: m["residuals"]["ResidualDistribution"].update(least=1.0), "floor is above 0"),
        (lambda m: m.update(raw_limits={"tuple": [2.0, 1.0]}), "range is empty"),
        (lambda m: m.update(outcome={"os.system": {}}), "unknown type, 'os.system'"),
        (
            lambda m: m["outcome"]["StoredOutcome"].update(classes={"objects": [1, 2, 3]}),
            "regression task has 3 classes",
        ),
        (lambda m: m["columns"]["tuple"].pop(), "Model.seen_low has the shape"),
        (lambda m: m["weights"]["array"]["shape"].reverse(), "Model.weights has the shape"),
        (lambda m: m["weights"]["array"].update(dtype="|O"), "an array has an unknown type"),
        (lambda m: m["weights"]["array"].update(shape=[2**30, 2**30]), "out of place"),
        (lambda m: m["weights"]["array"].update(offset=0), "out of place"),
        (lambda m: _map(m, "Encoder")["numbers"]["array"].update(dtype="<f8"), "has no column"),
        (lambda m: _map(m, "Trees").update(outputs=2), "other outputs"),
        (lambda m: _first_tree(m, "left_child", "0"), "a tree is malformed"),
        (lambda m: _first_tree(m, "split_feature", "40"), "a tree is malformed"),
        (lambda m: _first_tree(m, "leaf_value", "nan"), "a tree is malformed"),
        (lambda m: _first_tree(m, "num_leaves", "99"), "a tree is malformed"),
        (lambda m: _first_tree(m, "feature_infos", "[0:1]"), "more than their splits"),
    ],
)
def test_inconsistent_contents_are_refused_despite_a_valid_checksum(
    small_file, path, sealing, change, reason
):
    document, arrays = sealing.opened(small_file)
    change(document["contents"]["SavedModel"]["model"]["Model"])
    message = refusal(path, sealing.sealed(document, arrays))
    assert "valid checksum" in message
    assert reason in message


def test_nothing_can_hide_in_a_file(small_file, path, sealing):
    document, arrays = sealing.opened(small_file)
    assert "belong to no array" in refusal(path, sealing.sealed(document, arrays + b"secret"))
    assert "repeats a field" in refusal(path, sealing.sealed(b'{"kind":1,"kind":2}', b""))
    assert "valid checksum" in refusal(path, sealing.sealed(b"[" * 100_000, b""))


def _slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots(node[key])


JUNK = [
    None,
    True,
    -1,
    0,
    3,
    10**12,
    10**400,
    0.5,
    "",
    "x",
    [],
    {},
    {"float": "nan"},
    {"tuple": []},
]


@settings(quick, max_examples=100)
@given(own_stage=st.booleans(), place=st.integers(0, 10**6), junk=st.sampled_from([*JUNK, ...]))
def test_any_changed_field_is_refused_or_gives_a_working_model(
    small_file, path, sealing, wards, own_stage, place, junk
):
    sample = Path(__file__).parent / "format_1" / "own_stage.lautum"
    document, arrays = sealing.opened(sample.read_bytes() if own_stage else small_file)
    slots = list(_slots(document))
    node, key = slots[place * 7919 % len(slots)]
    if junk is ...:
        del node[key]
    else:
        node[key] = junk
    path.write_bytes(sealing.sealed(document, arrays, 1 if own_stage else container.FORMAT_VERSION))
    try:
        saved = read_file(path)
        model = lautum.load(path)
        assert np.isfinite(model.predict((wards.numbers if own_stage else wards.X)[:5])).all()
    except InputError:
        return
    assert list(saved.kind.describe(saved.contents))
    assert list(inventory(saved.stored))
    assert everything(saved.stored.fields["assessment"])
    assert model.assessment_.to_dict()
