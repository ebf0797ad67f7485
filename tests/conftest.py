"""What tests need beyond the core libraries, and what they do without it."""

import os
import shutil
from importlib.util import find_spec

import pytest

# The test processes already fill the cores, and the matrices are small.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

OPTIONAL_MODULES = (
    "dask",
    "distributed",
    "hatchling",
    "playwright",
    "sksurv",
    "statsmodels",
    "torch",
    "transformers",
    "xgboost",
)
WORDS = ["good", "fine", "great", "bad", "poor", "awful", "film", "book", "the", "was"]


def pytest_addoption(parser):
    parser.addoption(
        "--complete",
        action="store_true",
        help="fail, rather than skip, for want of an extra, chromium or the model hub",
    )
    parser.addoption(
        "--record-interface",
        action="store_true",
        help="at a release: write tests/interface/released.json from the code as it is",
    )


def pytest_configure(config):
    if config.getoption("--complete"):
        missing = [name for name in OPTIONAL_MODULES if find_spec(name) is None]
        missing += [] if shutil.which("chromium") else ["chromium"]
        if missing:
            raise pytest.UsageError(f"--complete needs {', '.join(missing)}.")


@pytest.fixture(autouse=True)
def _models_from_the_hub_or_its_cache(request):
    """A test marked `network(model, ...)` runs offline if its models are cached, or skips."""
    marker = request.node.get_closest_marker("network")
    if marker is None or request.config.getoption("--complete"):
        return
    hub = pytest.importorskip("huggingface_hub")
    for model in marker.args:
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(model, "config.json"), timeout=10)
        except hub.errors.RepositoryNotFoundError:
            raise
        except Exception as error:  # the client's own errors, and those of its HTTP library
            if not isinstance(hub.try_to_load_from_cache(model, "model.safetensors"), str):
                pytest.skip(f"{model} is neither cached nor served ({type(error).__name__})")
            # Otherwise the client retries each file before it turns to the cache.
            request.getfixturevalue("monkeypatch").setattr(hub.constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """From an architecture's name to a folder of such a network, with random weights."""
    torch = pytest.importorskip("torch")
    hf = pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("networks")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
    }
    text = {"vocab_size": len(tokens), "max_position_embeddings": 12, "pad_token_id": 0, **sizes}
    vision = {"image_size": 16, "patch_size": 8, **sizes}
    ends = {"bos_token_id": 2, "eos_token_id": 3}
    makers = {
        "bert": lambda: hf.BertModel(hf.BertConfig(**text)),
        "roberta": lambda: hf.RobertaForMaskedLM(hf.RobertaConfig(**text)),
        "gpt2": lambda: hf.GPT2Model(hf.GPT2Config(**text, **ends)),
        "t5": lambda: hf.T5EncoderModel(
            hf.T5Config(vocab_size=len(tokens), d_model=16, d_ff=16, d_kv=4, num_layers=2)
        ),
        "resnet": lambda: hf.ResNetModel(
            hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
        ),
        "vit": lambda: hf.ViTForImageClassification(hf.ViTConfig(**vision)),
        "clip": lambda: hf.CLIPModel(
            hf.CLIPConfig(text_config=text | ends, vision_config=vision, projection_dim=6)
        ),
    }

    def folder(kind):
        path = root / kind
        if not path.exists():
            torch.manual_seed(0)
            makers[kind]().save_pretrained(path)
            if kind not in ("resnet", "vit"):
                hf.BertTokenizer({word: i for i, word in enumerate(tokens)}).save_pretrained(path)
            if kind in ("resnet", "vit", "clip"):
                mean = [0.2 if kind == "resnet" else 0.6] * 3
                size = {"height": 16, "width": 16}
                processor = getattr(hf, "ViTImageProcessorPil", None) or hf.ViTImageProcessor
                processor(size=size, image_mean=mean).save_pretrained(path)
        return path

    return folder


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
