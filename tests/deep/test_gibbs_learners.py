import copy

import numpy as np
import pytest

from lautum import deep, gibbs
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

torch = pytest.importorskip("torch")
nn = torch.nn

short_run = pytest.mark.filterwarnings("ignore::lautum.support.errors.LautumWarning")
CROSS_ENTROPY = nn.CrossEntropyLoss(reduction="none")
BRIEF = {"gamma": 30, "draws": 10, "thin": 1, "warmup": 5, "step": 0.01, "folds": None}


def squared(outputs, y):
    return (outputs[:, 0] - y) ** 2


def regression(rows, shift, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, X @ (np.array([1.0, -1.0, 0.5]) + shift) + shift + 0.7 * rng.standard_normal(rows)


def classes(rows, seed):
    X, y = regression(rows, 0.0, seed)
    return X, (y > 0).astype(int)


def with_ones(data):
    return np.column_stack([data[0], np.ones(len(data[0]))]), data[1]


TARGET = regression(30, 0.0, 0)
SOURCE = regression(150, 0.5, 1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def network():
    body = nn.Sequential(nn.Linear(3, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Dropout(0.5))
    network = nn.Sequential()
    network.add_module("body", body)
    network.add_module("body2", nn.Linear(6, 2))
    network(torch.randn(50, 3) + 2)  # gives the batch statistics values of their own
    return network


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({"sampler": "mala", "draws": 2500, "thin": 1}, 0.15), ({"draws": 1200, "thin": 5}, 0.3)],
)
def test_weighted_on_a_linear_module_matches_the_exact_posterior(options, tolerance):
    setting = {"alpha": 0.4, "gamma": 20, "prior_variance": 0.5, "prior_mean": 0.2}
    exact = gibbs.weighted(with_ones(TARGET), source=with_ones(SOURCE), **setting)
    sampled = deep.weighted(
        nn.Linear(3, 1), TARGET, source=SOURCE, loss=squared, warmup=500, **setting, **options
    )
    draws = torch.cat([sampled.draws["weight"][:, 0], sampled.draws["bias"]], 1).numpy()
    white = np.linalg.solve(np.linalg.cholesky(exact.covariance), (draws - exact.mode).T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=tolerance)
    np.testing.assert_allclose(np.cov(white), np.eye(4), atol=tolerance)
    assert sampled.generalization_error() == pytest.approx(
        exact.generalization_error(), rel=tolerance
    )
    assert sampled.iskl() == pytest.approx(exact.iskl(), rel=tolerance)
    assert sampled.folds is None


@pytest.mark.filterwarnings("error")
def test_two_stage_on_a_linear_module_matches_the_exact_posterior():
    exact = gibbs.two_stage(with_ones(TARGET), source=with_ones(SOURCE), shared=[3], gamma=15)
    sampled = deep.two_stage(
        nn.Linear(3, 1).double(), TARGET, source=SOURCE, loss=squared, shared="bias", gamma=15,
        sampler="mala", draws=2000, thin=1, warmup=400,
    )  # fmt: skip
    assert sampled.module().bias.item() == pytest.approx(exact.mode[3], rel=1e-6)
    draws = sampled.draws["weight"][:, 0].numpy()
    np.testing.assert_allclose(draws.mean(axis=0), exact.mode[:3], atol=0.03)
    np.testing.assert_allclose(draws.var(axis=0), np.diag(exact.covariance)[:3], rtol=0.15)
    assert sampled.generalization_error() == pytest.approx(exact.generalization_error(), rel=0.15)
    test = regression(600, 0.0, 2)
    assert sampled.expected_loss(test) == pytest.approx(exact.expected_loss(with_ones(test)), 0.05)


@short_run
@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (deep.weighted, {"alpha": 0.5}),
        (deep.two_stage, {"shared": "body", "source_steps": 5}),
        (deep.two_stage, {"shared": ["body"], "source_gamma": 50}),
    ],
)
def test_the_module_and_the_global_seed_are_left_alone(network, learner, options):
    before = copy.deepcopy(network.state_dict())
    seed = torch.get_rng_state()

    def run():
        data = {"target": classes(30, 0), "source": classes(200, 1), "loss": CROSS_ENTROPY}
        return learner(network, **data, **BRIEF, **options)

    first = run()
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert all(layer.training for layer in network.modules())
    assert all(p.requires_grad and p.grad is None for p in network.parameters())
    assert torch.equal(torch.get_rng_state(), seed)
    torch.testing.assert_close(first.module().body[1].running_mean, before["body.1.running_mean"])
    with torch.no_grad():
        torch.testing.assert_close(first.draws, run().draws, rtol=0, atol=0)


@short_run
def test_predictions_average_the_draws_with_dropout_off(network):
    X, y = classes(600, 0)
    sampled = deep.weighted(network, (X, y), loss=CROSS_ENTROPY, **BRIEF)
    inputs = torch.tensor(X).float()
    outputs = []
    for index in range(10):
        weights = {name: draws[index] for name, draws in sampled.draws.items()}
        outputs.append(torch.func.functional_call(network.eval(), weights, inputs))
    torch.testing.assert_close(sampled.module(3)(inputs), outputs[3])
    averaged = torch.stack(outputs).softmax(-1).mean(0)
    torch.testing.assert_close(sampled.predict(X, transform=nn.Softmax(-1)), averaged)
    losses = [CROSS_ENTROPY(output, torch.tensor(y)).mean().item() for output in outputs]
    assert sampled.train_loss == pytest.approx(np.mean(losses), rel=1e-5)


@short_run
def test_gradients_over_several_chunks_add_up():
    data = regression(1100, 0.0, 0)
    module = nn.Linear(3, 1, bias=False)
    options = {**BRIEF, "gamma": 1e9, "step": 0.4, "warmup": 20, "batch_size": 2000}
    sampled = deep.weighted(module, data, loss=squared, **options)
    np.testing.assert_allclose(sampled.chain.draws[-1], np.linalg.lstsq(*data)[0], atol=1e-3)


@short_run
def test_only_unshared_trainable_parameters_move(network):
    network.body2.bias.requires_grad_(False)
    sampled = deep.two_stage(network, classes(30, 0), loss=CROSS_ENTROPY, shared="body", **BRIEF)
    assert list(sampled.draws) == ["body2.weight"]
    torch.testing.assert_close(sampled.module().body.state_dict(), network.body.state_dict())


@short_run
def test_a_prior_at_the_start_holds_the_weights_there(network):
    options = {**BRIEF, "prior_mean": "start", "prior_variance": 1e-6, "step": 1e-5}
    sampled = deep.weighted(network, classes(30, 0), loss=CROSS_ENTROPY, **options)
    torch.testing.assert_close(
        sampled.module().state_dict(), network.state_dict(), atol=0.01, rtol=0
    )


@short_run
def test_normalisation_without_statistics_takes_them_from_the_source():
    module = nn.Sequential(nn.BatchNorm1d(3, track_running_stats=False), nn.Linear(3, 1))
    sampled = deep.weighted(module, TARGET, source=SOURCE, loss=squared, alpha=0.5, **BRIEF)
    np.testing.assert_allclose(sampled.module()[0].running_mean, SOURCE[0].mean(axis=0), atol=1e-5)
    torch.testing.assert_close(sampled.predict(TARGET[0][:1]), sampled.predict(TARGET[0])[:1])


@short_run
def test_keyword_inputs_tied_and_unused_weights_and_half_precision():
    class Text(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding(5, 4)
            self.unused = nn.Linear(2, 2)
            self.recurrent = nn.GRU(4, 4, num_layers=2, dropout=0.5, batch_first=True)
            self.output = nn.Linear(4, 5)
            self.output.weight = self.embedding.weight

        def forward(self, tokens, mask):
            states = self.recurrent(self.embedding(tokens))[0]
            return {"logits": self.output((states * mask[..., None]).sum(1))}

    X = {"tokens": torch.randint(5, (12, 3)), "mask": torch.ones(12, 3)}
    sampled = deep.two_stage(
        Text().bfloat16(), (X, X["tokens"][:, 0]), shared="output.weight", **BRIEF,
        loss=lambda outputs, y: CROSS_ENTROPY(outputs["logits"], y),
    )  # fmt: skip
    assert "embedding.weight" not in sampled.draws
    assert sampled.predict(X, transform=lambda outputs: outputs["logits"]).shape == (12, 5)
    with pytest.raises(InputError, match="Pass a transform"):
        sampled.predict(X)


def test_a_network_that_memorises_is_caught():
    # With labels that are noise, no network does better on new rows than log 2.
    X = torch.randn(20, 60)
    y = torch.arange(20) % 2
    options = {"loss": CROSS_ENTROPY, "gamma": 2000, "draws": 20, "thin": 2, "warmup": 60}
    with pytest.warns(LautumWarning) as caught:
        reweighted = deep.weighted(nn.Linear(60, 2), (X, y), step=0.3, folds=None, **options)
        default = deep.weighted(nn.Linear(60, 2), (X, y), step=0.3, **options)
    assert any("cannot be trusted" in text for text in reweighted.warnings)
    assert {str(warning.message) for warning in caught} >= set(reweighted.warnings)
    assert default.folds == 5
    assert default.train_loss < 0.1
    assert default.train_loss + default.generalization_error() > np.log(2)


def test_a_diverging_chain_stops_with_advice():
    with pytest.raises(ConvergenceError, match="ten times smaller"):
        deep.weighted(nn.Linear(3, 1), TARGET, loss=squared, gamma=10, step=5.0)


class AlwaysDropping(nn.Linear):
    def forward(self, X):
        return super().forward(nn.functional.dropout(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"module": AlwaysDropping(3, 1)}, "even after module.eval"),
        ({"module": nn.LazyLinear(1)}, "lazy layers"),
        ({"module": squared}, "must be a torch.nn.Module"),
        ({"loss": lambda outputs, y: squared(outputs, y).mean()}, "reduction='none'"),
        ({"loss": lambda outputs, y: (outputs - y) ** 2}, r"returned shape \(8, 8\)"),
        ({"loss": lambda outputs, y: squared(outputs.detach(), y)}, "differentiably"),
        ({"shared": "bais"}, "Did you mean 'bias'"),
        ({"shared": ["weight", "bias"]}, "none is left"),
        ({"target": (TARGET[0], SOURCE[1])}, "30 rows in X, but 150 in y"),
        ({"target": (TARGET[0], ["a"] * 30)}, "array of numbers"),
        ({"target": (TARGET[0], np.where(np.arange(30) == 4, np.nan, 1))}, "in row 4"),
        ({"source": (SOURCE[0].astype(int), SOURCE[1])}, "make pixels floats"),
        ({"source_gamma": 5}, "no source"),
        ({"prior_mean": "here"}, "number or 'start'"),
    ],
)
def test_bad_input_is_named(change, message):
    options = {"module": nn.Linear(3, 1), "target": TARGET, "loss": squared, "shared": "bias"}
    with pytest.raises(InputError, match=message):
        deep.two_stage(**{**options, **change}, **BRIEF)
