import json
import pickle
import shutil
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.base import clone

import lautum.deep
from lautum import LautumWarning, TransferClassifier
from lautum.deep import Backbone
from lautum.deep.backbone import embed_layers, pin_folder, restored_backbone, stored_backbone
from lautum.deep.images import read_image
from lautum.deep.networks import TextNetwork, load_network

TEXTS = ["good film", "the book was awful", "bad", "the film was fine the book was poor"]
POOLING = "1_Pooling/config.json"
MODEL = "config_sentence_transformers.json"
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 20, 28, 3), dtype=np.uint8)


def same(one, other):
    np.testing.assert_allclose(one, other, atol=1e-5)


@torch.no_grad()
def tokens_of(folder, text, layer=-1):
    """From transformers alone, a text at a time and so without padding."""
    model = transformers.AutoModel.from_pretrained(folder)
    model = model.encoder if model.config.model_type == "t5" else model
    ids = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids
    return model(ids, output_hidden_states=True).hidden_states[layer][0]


def with_files(folder, destination, files):
    shutil.copytree(folder, destination)
    for name, contents in files.items():
        (destination / name).parent.mkdir(exist_ok=True)
        (destination / name).write_text(json.dumps(contents))
    return destination


def modules(*kinds):
    prefix = "sentence_transformers.models."
    return [{"path": f"{i}_{kind}", "type": prefix + kind} for i, kind in enumerate(kinds, 1)]


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach a network, but for the blank one with which `fit` tries it."""
    seen = []
    call = TextNetwork.__call__

    def spy(self, texts, layers):
        seen.extend(filter(None, texts))
        return call(self, texts, layers)

    monkeypatch.setattr(TextNetwork, "__call__", spy)
    return seen


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2", "t5"])
def test_texts_get_the_mean_of_their_own_tokens_whatever_the_batch(tiny, kind):
    for layer in (-1, 1):
        found = Backbone(tiny(kind), layer=layer).fit_transform(TEXTS)
        same(found[1:3], [tokens_of(tiny(kind), text, layer).mean(0) for text in TEXTS[1:3]])


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2", "t5", "clip"])
def test_empty_missing_and_over_long_texts_work(tiny, kind):
    long = "good film " * 2000
    texts = ["", None, np.nan, pd.NA, long, long + "bad", "\ud800", 12]
    found = Backbone(tiny(kind)).fit_transform(texts)
    assert np.isfinite(found).all()
    same(found[1:4], found[[0, 0, 0]])
    same(found[4], found[5])


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda tokens: tokens[0]),
        ({"pooling_mode_max_tokens": True}, lambda tokens: tokens.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda tokens: tokens.sum(0) / 2),
        ({"pooling_mode": "weightedmean"}, lambda tokens: torch.arange(1.0, 5) @ tokens / 10),
    ],
)
def test_a_sentence_models_own_pooling_is_used(tiny, tmp_path, settings, pool):
    files = {"modules.json": modules("Pooling"), "1_Pooling/config.json": settings}
    folder = with_files(tiny("bert"), tmp_path / "model", files)
    same(Backbone(folder).transform(TEXTS)[0], pool(tokens_of(folder, TEXTS[0])))


def test_a_sentence_models_prompt_length_dense_layer_and_norm_are_used(tiny, tmp_path):
    files = {
        "modules.json": modules("Pooling", "Dense", "Normalize"),
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "2_Dense/config.json": {"in_features": 16, "out_features": 4},
        "sentence_bert_config.json": {"max_seq_length": 4},
        "config_sentence_transformers.json": {"prompts": {"q": "the "}, "default_prompt_name": "q"},
    }
    folder = with_files(tiny("bert"), tmp_path / "model", files)
    weight = torch.randn(4, 16)
    save_file({"linear.weight": weight}, folder / "2_Dense/model.safetensors")
    expected = torch.tanh(weight @ tokens_of(folder, "the good").mean(0))
    same(Backbone(folder).transform(TEXTS)[0], expected / expected.norm())


def sentence_model(folder, destination, changes=()):
    """Mean pooling after the default prompt "the book ", unless a file is changed."""
    prompts = {"prompts": {"q": "the book "}, "default_prompt_name": "q"}
    files = {"modules.json": modules("Pooling"), POOLING: {"pooling_mode": "mean"}, MODEL: prompts}
    for name, change in dict(changes).items():
        files[name] = files.get(name, {}) | change if isinstance(change, dict) else change
    return with_files(folder, destination, files)


@pytest.mark.parametrize(
    ("mode", "pool"),
    [
        ("mean", lambda tokens: tokens.mean(0)),
        ("cls", lambda tokens: tokens[0]),
        ("max", lambda tokens: tokens.amax(0)),
        ("lasttoken", lambda tokens: tokens[-1]),
        ("mean_sqrt_len_tokens", lambda tokens: tokens.sum(0) / 3**0.5),
        ("weightedmean", lambda tokens: torch.tensor([4.0, 5, 6]) @ tokens / 15),
    ],
)
def test_a_prompt_is_left_out_of_the_pooling_where_the_model_says_so(tiny, tmp_path, mode, pool):
    changes = {POOLING: {"pooling_mode": mode, "include_prompt": False}}
    folder = sentence_model(tiny("bert"), tmp_path / "model", changes)
    # [CLS] the book | good film [SEP]
    same(Backbone(folder).transform(TEXTS)[0], pool(tokens_of(folder, "the book good film")[3:]))


@pytest.mark.parametrize("width", [16, 6])
def test_a_residual_is_added_and_the_vector_is_cut_after_its_norm(tiny, tmp_path, width):
    changes = {
        "modules.json": modules("Pooling", "Dense", "Dropout", "Normalize"),
        "2_Dense/config.json": {"in_features": 16, "out_features": width, "use_residual": True},
        MODEL: {"truncate_dim": 4},
    }
    folder = sentence_model(tiny("bert"), tmp_path / "model", changes)
    weights = {"linear.weight": torch.randn(width, 16), "linear.bias": torch.randn(width)}
    weights |= {} if width == 16 else {"residual.weight": torch.randn(width, 16)}
    save_file(weights, folder / "2_Dense/model.safetensors")
    mean = tokens_of(folder, "the book good film").mean(0)
    expected = torch.tanh(weights["linear.weight"] @ mean + weights["linear.bias"])
    expected += weights.get("residual.weight", torch.eye(16)) @ mean
    same(Backbone(folder).transform(TEXTS)[0], expected[:4] / expected.norm())


@torch.no_grad()
def test_an_early_models_settings_and_its_tokenizers_token_types_are_used(tiny, tmp_path):
    changes = {"sentence_xlnet_config.json": {"max_seq_length": 5}}
    folder = sentence_model(tiny("gpt2"), tmp_path / "model", changes)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(
        "the book good", return_tensors="pt"
    )
    tokens = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0]
    same(Backbone(folder).transform(TEXTS)[0], tokens.mean(0))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"modules.json": modules("Pooling", "LayerNorm")}, "LayerNorm"),
        ({"modules.json": [{"path": "1_Pooling", "type": "own.Pooling"}]}, "own.Pooling"),
        ({"modules.json": modules("Normalize", "Pooling")}, "Normalize, Pooling"),
        ({"modules.json": modules("Transformer", "Pooling")}, "subfolder '1_Transformer'"),
        ({POOLING: {"pooling_mode": ["mean", "median"]}}, "median"),
        ({POOLING: {"pooling_mode_attention": True}}, "pooling_mode_attention"),
        ({POOLING: {"include_padding": False}}, "include_padding"),
        ({MODEL: {"model_type": "SparseEncoder"}}, "SparseEncoder"),
        ({MODEL: {"default_prompt_name": "absent"}}, "'absent'"),
        ({MODEL: {"truncate_dim": 0}}, "truncate_dim"),
        ({"sentence_bert_config.json": {"model_args": {"is_causal": False}}}, "model_args"),
        ({"sentence_bert_config.json": {"modality_config": {"message": {}}}}, "modality_config"),
        *(
            (
                {"modules.json": modules("Pooling", kind), f"2_{kind}/config.json": {key: value}},
                value,
            )
            for kind, key, value in [
                ("Dense", "module_input_name", "token_embeddings"),
                ("Dense", "activation_function", "own.GELU"),
                ("Normalize", "module_output_name", "other"),
            ]
        ),
    ],
)
def test_whatever_is_not_followed_is_refused_by_name(tiny, tmp_path, changes, named):
    with pytest.raises(ValueError, match=f"Cannot load the model .*{named}"):
        Backbone(sentence_model(tiny("bert"), tmp_path / "model", changes)).fit(TEXTS)


@pytest.mark.parametrize(("kind", "inputs"), [("clip", TEXTS), ("clip", PIXELS), ("vit", PIXELS)])
def test_modules_after_a_networks_own_output_are_refused(tiny, tmp_path, kind, inputs):
    with pytest.raises(ValueError, match=r"modules \(Pooling\) are not supported"):
        Backbone(sentence_model(tiny(kind), tmp_path / "model")).fit(inputs)


def test_a_head_from_format_1_keeps_its_features_and_the_cache_keeps_them_apart(tiny, tmp_path):
    changes = {POOLING: {"include_prompt": False}, MODEL: {"truncate_dim": 4}}
    folder = sentence_model(tiny("bert"), tmp_path / "model", changes)
    parameters, fitted = stored_backbone(Backbone(folder).fit(TEXTS))
    earlier = {key: fitted[key] for key in ("revision", "modality", "folder")}
    earlier = restored_backbone(parameters, earlier | {"pooling": "mean", "width": 16})
    tokens = tokens_of(folder, "the book good film")
    same(earlier.transform(TEXTS)[0], tokens.mean(0))
    same(restored_backbone(parameters, fitted).transform(TEXTS)[0], tokens[3:].mean(0)[:4])


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Where the hub's cache keeps the files of "some/model", with no hub in reach."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    root = tmp_path / "hub/models--some--model"
    (root / "refs").mkdir(parents=True)
    (root / "refs/main").write_text("a" * 40)
    load_network.cache_clear()
    return root / "snapshots" / ("a" * 40)


def test_offline_a_file_that_is_not_cached_is_not_taken_to_be_absent(tiny, offline):
    changes = {"modules.json": modules("Pooling", "Normalize")}
    sentence_model(tiny("bert"), offline, changes | {"sentence_bert_config.json": {}})
    for name in (
        "modules.json",
        POOLING,
        MODEL,
        "sentence_bert_config.json",
        "tokenizer_config.json",
    ):
        aside = (offline / name).rename(offline / "aside")
        with pytest.raises(ValueError, match=f"whether the model has a {name}.*while online"):
            Backbone("some/model").fit(TEXTS)
        aside.rename(offline / name)
    expected = tokens_of(tiny("bert"), "the book good film").mean(0)
    same(Backbone("some/model").transform(TEXTS)[0], expected / expected.norm())


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_plain_model_that_was_used_online_serves_offline(tiny, offline, monkeypatch, is_mirror):
    def served(model, name, revision):
        if (offline / name).exists():
            return offline / name
        if is_mirror:
            cause = OSError()
            cause.response = SimpleNamespace(status_code=404)
            raise huggingface_hub.errors.LocalEntryNotFoundError(name) from cause
        raise huggingface_hub.errors.EntryNotFoundError(name)

    shutil.copytree(tiny("bert"), offline)
    with monkeypatch.context() as online:
        online.setattr(huggingface_hub, "hf_hub_download", served)
        Backbone("some/model").fit(TEXTS)
    load_network.cache_clear()
    same(Backbone("some/model").transform(TEXTS)[0], tokens_of(tiny("bert"), TEXTS[0]).mean(0))


@torch.no_grad()
def test_each_image_model_gets_its_own_preprocessing_and_pooling(tiny):
    def loaded(kind):
        processor = transformers.AutoImageProcessor.from_pretrained(tiny(kind))
        pixels = processor(list(PIXELS), return_tensors="pt").pixel_values
        return transformers.AutoModel.from_pretrained(tiny(kind)), pixels

    model, pixels = loaded("resnet")
    output = model(pixels, output_hidden_states=True)
    last, earlier = embed_layers(Backbone(tiny("resnet")), PIXELS, [-1, -2])
    same(last, output.pooler_output.flatten(1))
    same(earlier, output.hidden_states[-2].mean((2, 3)))
    # A classifier's checkpoint has no pooler, and transformers would make up a random one.
    model, pixels = loaded("vit")
    same(Backbone(tiny("vit")).transform(PIXELS), model(pixels).last_hidden_state[:, 0])
    model, pixels = loaded("clip")
    both = model(input_ids=torch.tensor([[2, 5, 11, 3]]), pixel_values=pixels)
    for inputs, expected in ((PIXELS, both.image_embeds), (TEXTS[:1], both.text_embeds)):
        found = Backbone(tiny("clip")).transform(inputs)
        same(found / np.linalg.norm(found, axis=1, keepdims=True), expected)


def test_every_form_of_an_image_gives_the_picture_that_a_viewer_shows(tmp_path):
    picture = Image.fromarray(PIXELS[0])
    grey = PIXELS[0, :, :, 0]
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    for form in (tmp_path / "turned.png", picture, PIXELS[0] / 255, PIXELS[0].transpose(2, 0, 1)):
        np.testing.assert_array_equal(read_image(form), PIXELS[0])

    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for form in (str(tmp_path / "deep.png"), grey, grey[..., None], grey.astype(int).tolist()):
        np.testing.assert_array_equal(read_image(form), np.dstack([grey] * 3))

    Image.new("P", (4, 4)).save(tmp_path / "clear.png", transparency=0)
    for form in (tmp_path / "clear.png", Image.new("LA", (4, 4)), np.zeros((8, 8, 4), np.uint8)):
        assert np.min(read_image(form)) == 255
    with pytest.raises(ValueError, match="before any normalisation"):
        read_image(PIXELS[0] - 128.0)


def test_paths_are_images_and_a_bad_one_is_named(tiny, tmp_path):
    Image.fromarray(PIXELS[0]).save(tmp_path / "a.png")
    backbone = Backbone(tiny("resnet"))
    same(backbone.fit_transform([str(tmp_path / "a.png")]), backbone.transform(PIXELS[:1]))
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:200])
    for name in ("cut.png", "absent.png"):
        with pytest.raises(ValueError, match=f"Cannot read the image .*{name}"):
            backbone.transform([tmp_path / "a.png", tmp_path / name])


def test_the_cache_goes_by_content_layer_and_revision(tiny, tmp_path, cache, embedded):
    folder = shutil.copytree(tiny("bert"), tmp_path / "model")
    last, first = embed_layers(Backbone(folder), TEXTS * 2, [-1, 0])
    assert sorted(embedded) == sorted(TEXTS)
    embedded.clear()
    same(Backbone(folder, layer=0).transform(TEXTS[::-1]), first[3::-1])
    same(Backbone(folder).transform(["poor", *TEXTS])[1:], last[:4])
    assert embedded == ["poor"]
    assert not any(b"awful" in file.read_bytes() for file in cache.iterdir())

    fitted = Backbone(folder).fit(TEXTS)
    weights = {key: 2 * value for key, value in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors")
    assert not np.allclose(Backbone(folder).transform(TEXTS), last[:4])
    with pytest.raises(ValueError, match="have changed"):
        fitted.transform(TEXTS)


def test_no_cache_writes_nothing_and_a_damaged_one_only_warns(tiny, cache):
    expected = Backbone(tiny("bert"), cache=False).transform(TEXTS)
    assert not cache.exists()
    Backbone(tiny("bert")).transform(TEXTS)
    next(cache.iterdir()).write_bytes(b"no database" * 100)
    with pytest.warns(LautumWarning, match="without the cache"):
        same(Backbone(tiny("bert")).transform(TEXTS), expected)


@pytest.mark.parametrize("model_type", ["bert", "its_own"])
def test_a_repositorys_code_never_runs(tiny, tmp_path, model_type):
    config = json.loads((tiny("bert") / "config.json").read_text())
    config |= {"model_type": model_type, "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    folder = with_files(tiny("bert"), tmp_path / "model", {"config.json": config})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    if model_type == "bert":
        same(Backbone(folder).transform(TEXTS), Backbone(tiny("bert")).transform(TEXTS))
    else:
        with pytest.raises(ValueError, match="own code, which Lautum never runs"):
            Backbone(folder).fit(TEXTS)
    assert not (tmp_path / "ran").exists()


def test_an_incomplete_folder_is_refused_and_not_filled_in(tiny, tmp_path):
    folder = shutil.copytree(tiny("bert"), tmp_path / "model")
    (folder / "tokenizer.json").unlink()
    with pytest.raises(ValueError, match="tokenizer"):
        Backbone(folder).fit(TEXTS)
    weights = load_file(folder / "model.safetensors")
    save_file({k: v for k, v in weights.items() if ".1." not in k}, folder / "model.safetensors")
    with pytest.raises(ValueError, match=r"lack \d+ of its weights"):
        Backbone(folder).fit(TEXTS)


@pytest.mark.parametrize(
    ("kind", "options", "inputs", "message"),
    [
        ("bert", {"layer": 9}, TEXTS, "no layer 9; choose from 0 to 2"),
        ("bert", {"layer": "last"}, TEXTS, "whole number"),
        ("bert", {"batch_size": 0}, TEXTS, "batch_size"),
        ("bert", {"device": "abacus"}, TEXTS, "device 'abacus'"),
        ("bert", {}, PIXELS, "takes texts, not images"),
        ("resnet", {}, TEXTS, "takes images, not texts"),
        ("bert", {}, "one text", "list of one"),
        ("bert", {}, [], "no texts"),
        ("bert", {}, pd.DataFrame({"a": TEXTS, "b": TEXTS}), "2 columns"),
    ],
)
def test_a_mistake_is_named(tiny, kind, options, inputs, message):
    with pytest.raises(ValueError, match=message):
        Backbone(tiny(kind), **options).fit(inputs)


def test_it_behaves_as_a_scikit_learn_transformer(tiny):
    torch.manual_seed(1)
    state = torch.get_rng_state()
    backbone = clone(Backbone(tiny("roberta"), layer=1)).fit(pd.Series(TEXTS))
    expected = backbone.transform(np.array(TEXTS))
    same(pickle.loads(pickle.dumps(backbone)).transform(TEXTS), expected)
    assert len(pickle.dumps(backbone)) < 2000
    frame = backbone.set_output(transform="pandas").transform(pd.DataFrame({"t": TEXTS}))
    same(frame, expected)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
@pytest.mark.parametrize("form", ["texts", "column", "pixels", "pillow", "paths"])
def test_it_serves_as_a_first_stage(tiny, tmp_path, form):
    rng = np.random.default_rng(0)
    y = np.arange(70) % 2
    fillers = ["film", "book", "the", "was"]
    X = [" ".join([["bad", "good"][label]] * 3 + list(rng.choice(fillers, 5))) for label in y]
    if form == "column":
        X = pd.DataFrame({"review": X})
    elif form != "texts":
        X = (rng.integers(0, 100, (70, 12, 12)) + 150 * y[:, None, None]).astype(np.uint8)
        X = X if form == "pixels" else [Image.fromarray(pixels) for pixels in X]
    if form == "paths":
        for number, image in enumerate(X):
            image.save(tmp_path / f"{number}.png")
        X = [tmp_path / f"{number}.png" for number in range(70)]
    stage = Backbone(tiny("bert" if form in ("texts", "column") else "resnet"))
    model = TransferClassifier(first_stage=stage, target_domain="mine")
    model.fit(X[:50], y[:50], sample_domain=["mine"] * 14 + ["theirs"] * 36)
    assert np.mean(model.predict(X[50:]) == y[50:]) >= 0.95


def test_stored_values_restore_it_in_another_working_directory(tiny, tmp_path, monkeypatch):
    shutil.copytree(tiny("bert"), tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    backbone = Backbone("model", layer=1, cache=tmp_path / "embeddings")
    assert not hasattr(restored_backbone(*stored_backbone(backbone)), "revision_")
    expected = backbone.fit_transform(TEXTS)
    pin_folder(backbone)
    parameters, fitted = json.loads(json.dumps(stored_backbone(backbone)))
    assert parameters["cache"] is True
    monkeypatch.chdir(tmp_path.parent)
    restored = restored_backbone(parameters, fitted)
    same(restored.transform(TEXTS), expected)
    assert len(restored.get_feature_names_out()) == expected.shape[1]


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r'transformers.*pip install "\.\[deep\]"'):
        lautum.deep.Backbone  # noqa: B018
