"""The methods that Lautum is compared with. Each fits on all of a draw's rows, on one thread.

A peer takes a `suite.Draw` and gives a function from new target rows to their predictions.
"""

import warnings

import catboost
import gpboost
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

CLASS_TASKS = ("binary", "multiclass")
PATIENCE = 30  # rounds without a gain before a search for the rounds stops


def pooled_linear(draw):
    """Ridge, logistic or Poisson regression, with a tuned penalty and a target indicator."""
    text = _text_columns(draw.X)
    one_hot = OneHotEncoder(max_categories=50, handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (make_pipeline(one_hot, StandardScaler(with_std=False)), text),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    ).fit(draw.X)

    def features(X, is_target):
        # A large indicator all but escapes the penalty, so the target keeps its own level.
        size = 100 if draw.task == "regression" else 3
        return np.column_stack([encoder.transform(X), size * is_target * np.ones(len(X))])

    is_target = draw.domain == draw.target
    X = features(draw.X, is_target)
    unit = draw.y[is_target].mean() if draw.task == "count" else 1
    if draw.task == "regression":
        model = RidgeCV(np.logspace(-2, 4, 13)).fit(X, draw.y)
    else:
        y = draw.y / unit if draw.task == "count" else draw.y
        model = _tuned_on_sources(draw.task, X[~is_target], y[~is_target]).fit(X, y)
    return lambda new: unit * _predicted(draw, model, features(new, True))


def _tuned_on_sources(task, X, y):
    penalties = np.logspace(4, -1, 6 if task == "multiclass" else 11)
    if task == "count":
        model = PoissonRegressor(max_iter=200)
        grid = {"alpha": penalties / len(y)}
    else:
        model = LogisticRegression(max_iter=200)
        # scikit-learn 1.10 replaced C by its inverse, alpha.
        grid = {"alpha": penalties} if "alpha" in model.get_params() else {"C": 1 / penalties}
    scoring = "neg_mean_poisson_deviance" if task == "count" else "neg_log_loss"
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(model, grid, scoring=scoring, cv=folds, refit=False).fit(X, y)
    return model.set_params(**search.best_params_)


def pooled_boosting(draw):
    """scikit-learn's histogram boosting, told the domain, and stopped early on source rows."""
    X = _with_domain(draw.X, draw.domain, draw.target)
    encoder, categories = _category_codes(X)
    X = encoder.transform(X)
    held = _held_out_sources(draw, 1 / 8)
    many_classes = draw.task == "multiclass"
    if draw.task in CLASS_TASKS:
        model = HistGradientBoostingClassifier()
    else:
        model = HistGradientBoostingRegressor(
            loss="poisson" if draw.task == "count" else "squared_error"
        )
    model.set_params(
        learning_rate=0.15 if many_classes else 0.1,
        max_iter=100 if many_classes else 200,
        max_leaf_nodes=16,
        min_samples_leaf=10,
        l2_regularization=1,
        max_features=0.5,
        categorical_features=categories,
        early_stopping=True,
        random_state=0,
    ).fit(X[~held], draw.y[~held], X_val=X[held], y_val=draw.y[held])
    return lambda new: _predicted(
        draw, model, encoder.transform(_with_domain(new, draw.target, draw.target))
    )


def catboost_trees(draw):
    """CatBoost, told the domain. Source rows choose the rounds, and it is then refitted."""
    text = _text_columns(draw.X)

    def table(X, domain):
        return _with_domain(X.fillna(dict.fromkeys(text, "(gap)")), domain, draw.target)

    kind = catboost.CatBoostClassifier if draw.task in CLASS_TASKS else catboost.CatBoostRegressor
    losses = {
        "regression": "RMSE", "count": "Poisson", "binary": "Logloss", "multiclass": "MultiClass"
    }  # fmt: skip
    settings = {
        "loss_function": losses[draw.task],
        "learning_rate": 0.15 if draw.task == "multiclass" else 0.08,
        "depth": 6,
        "border_count": 64,
        "one_hot_max_size": 16,
        "max_ctr_complexity": 1,
        "cat_features": [*text, "domain"],
        "thread_count": 1,
        "allow_writing_files": False,
        "verbose": False,
    }
    X = table(draw.X, draw.domain)
    held = _held_out_sources(draw, 1 / 5)
    trial = kind(iterations=450, early_stopping_rounds=PATIENCE, **settings)
    trial.fit(X[~held], draw.y[~held], eval_set=(X[held], draw.y[held]))
    model = kind(iterations=_refit_rounds(trial.tree_count_), **settings).fit(X, draw.y)
    return lambda new: _predicted(draw, model, table(new, draw.target))


def gpboost_trees(draw):
    """GPBoost: trees and a random intercept by domain. Many classes are each against the rest."""
    if draw.task not in CLASS_TASKS:
        return _gpboost_mean(draw, draw.y)
    labels = [1] if draw.task == "binary" else np.unique(draw.y)
    means = [_gpboost_mean(draw, 1 * (draw.y == label)) for label in labels]

    def probabilities(new):
        each = np.column_stack([mean(new) for mean in means])
        if draw.task == "binary":
            return np.hstack([1 - each, each])
        return each / each.sum(axis=1, keepdims=True)

    return probabilities


def _gpboost_mean(draw, y):
    # It remarks on every validation set that has categories.
    warnings.filterwarnings("ignore", "Overriding the parameters|categorical_column in param")
    encoder, categories = _category_codes(draw.X)
    X = encoder.transform(draw.X)
    held = _held_out_sources(draw, 1 / 5)
    likelihood, rate = {
        "regression": ("gaussian", 0.08),
        "count": ("poisson", 0.2 / y.mean()),
    }.get(draw.task, ("bernoulli_logit", 0.5))
    settings = {
        "learning_rate": rate,
        "line_search_step_length": draw.task == "regression",
        "num_leaves": 12,
        "max_depth": 5,
        "min_data_in_leaf": 20,
        "lambda_l2": 1,
        "feature_fraction": 0.6,
        "max_bin": 63,
        # Its default, the likelihood, stops too soon where the domain says much of the label.
        "metric": "mse",
        "num_threads": 1,
        "verbose": -1,
    }

    def train(rows, rounds, is_trial):
        effects = gpboost.GPModel(
            group_data=draw.domain[rows], likelihood=likelihood, num_parallel_threads=1
        )
        data = gpboost.Dataset(X[rows], y[rows], categorical_feature=categories)
        options = {"gp_model": effects, "categorical_feature": categories, "verbose_eval": False}
        if is_trial:
            effects.set_prediction_data(group_data_pred=draw.domain[~rows])
            options["valid_sets"] = gpboost.Dataset(
                X[~rows], y[~rows], reference=data, categorical_feature=categories
            )
            options["early_stopping_rounds"] = PATIENCE
        return gpboost.train(settings, data, rounds, **options)

    rounds = _refit_rounds(train(~held, 400, is_trial=True).best_iteration)
    model = train(np.ones_like(held), rounds, is_trial=False)
    return lambda new: model.predict(
        encoder.transform(new), group_data_pred=np.full(len(new), draw.target), pred_latent=False
    )["response_mean"]


PEERS = {
    "pooled linear": pooled_linear,
    "pooled boosting": pooled_boosting,
    "CatBoost": catboost_trees,
    "GPBoost": gpboost_trees,
}


def clipped(draw, prediction):
    """Held near the labels' range, which spares a peer the cost of a few wild predictions."""
    if draw.task in CLASS_TASKS:
        return prediction
    margin = 0.1 * np.ptp(draw.y)
    low = draw.y.min() - margin
    if draw.task == "count":
        low = max(low, 0.01 * draw.y[draw.domain == draw.target].mean())
    return np.clip(prediction, low, draw.y.max() + margin)


def _predicted(draw, model, X):
    return model.predict_proba(X) if draw.task in CLASS_TASKS else model.predict(X)


def _text_columns(X):
    return list(X.select_dtypes(exclude="number"))


def _with_domain(X, domain, target):
    return X.assign(domain=domain, is_target=1.0 * (domain == target))


def _category_codes(X):
    """A fitted encoder that turns text into codes, and the places of those columns."""
    text = _text_columns(X)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    encoder = make_column_transformer((codes, text), remainder="passthrough").fit(X)
    return encoder, list(range(len(text)))


def _held_out_sources(draw, share):
    """Source rows only, since the target has none to spare."""
    chance = np.random.RandomState(0).rand(len(draw.y))
    return (draw.domain != draw.target) & (chance < share)


def _refit_rounds(best):
    """A tenth more, as the refit has more rows."""
    return round(1.1 * best)
