"""A pretrained network is stored by name and revision, never by its weights or code."""

import csv
import io
import shutil

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from typer.testing import CliRunner

import lautum
from lautum import TransferClassifier
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
WORDS = ["good", "fine", "bad", "poor", "film", "book"]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch").manual_seed(0)
    folder = tmp_path_factory.mktemp("network")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer = transformers.BertTokenizer({word: i for i, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("frozen", [False, True])
def test_a_model_of_texts_round_trips(network, tmp_path, frozen):
    rng = np.random.default_rng(0)
    path = tmp_path / "model.lautum"
    texts = [" ".join(rng.choice(WORDS, 4)) for _ in range(24)]
    folder = shutil.copytree(network, tmp_path / "network")
    stage = lautum.deep.Backbone(folder, layer=1, batch_size=5, cache=False)
    model = TransferClassifier(first_stage=FrozenEstimator(stage.fit(texts)) if frozen else stage)
    model.fit(texts, ["good" in text for text in texts]).save(path)
    assert not any(text.encode() in path.read_bytes() for text in texts)

    loaded = lautum.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert (loaded.first_stage_.layer, loaded.first_stage_.batch_size) == (1, 5)

    data = tmp_path / "new.csv"
    data.write_text("id,review\n" + "".join(f"{i},{text}\n" for i, text in enumerate(texts)))
    assert "2 columns to choose" in CliRunner().invoke(app, f"predict {path} {data}").stderr
    written = CliRunner().invoke(app, f"predict {path} {data} --keep id").stdout
    chances = [float(row["probability_True"]) for row in csv.DictReader(io.StringIO(written))]
    np.testing.assert_allclose(chances, model.predict_proba(texts)[:, 1])
    assert model.first_stage_.revision_ in CliRunner().invoke(app, f"inspect {path}").stdout

    (folder / "config.json").write_text((folder / "config.json").read_text() + " ")
    with pytest.raises(ValueError, match="have changed"):
        lautum.load(path).predict(texts)
