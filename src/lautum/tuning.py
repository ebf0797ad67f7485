"""Every constant that was chosen on benchmark data. docs/benchmarks.md says on which."""

from typing import NamedTuple


class Prior(NamedTuple):
    """A prior mass, and standard deviations about the first stage in units of one row's noise."""

    mass: float
    intercept: float | None = None  # None leaves it to the target's rows
    slope: float = 0.0  # on the first stage's output
    linear: float = 0.0
    local: float = 0.0
    kept: float = 1.0  # the share of the first stage that the head starts from


# Wide priors too: some targets are almost noiseless or separable.
TARGET_ONLY = [
    *(Prior(1, linear=scale) for scale in (0.1, 0.4, 1, 2.5)),
    *(Prior(0.5, linear=scale) for scale in (6, 20, 80)),
    Prior(1, linear=0.4, local=1),
    Prior(1, linear=1, local=1),
    Prior(0.5, linear=0.4, local=3),
    Prior(0.5, linear=2.5, local=3),
]
TWO_STAGE = [
    Prior(2, 0.1, slope=0.05),
    Prior(2, 0.35, slope=0.1),
    Prior(1, slope=0.3),
    Prior(0.5, slope=1.5),
    Prior(0.3, slope=1.5, kept=0),
]
# A linear first stage is mostly improved by a linear correction, and trees by a local one.
FINE_TUNE_LINEAR = [
    Prior(0.4, 0.1, slope=0.05, local=0.3),
    Prior(0.8, 0.3, slope=0.05, local=0.8),
    Prior(0.5, slope=0.3, local=0.8),
    Prior(0.4, slope=0.3, local=2.5),
    Prior(1.2, slope=0.3, linear=0.8, local=0.8),
    Prior(0.6, slope=1, linear=3, local=2.5),
    Prior(1.5, 0.3, slope=0.1, linear=0.25),
    Prior(0.5, slope=0.3, linear=0.8),
    Prior(0.35, slope=1, linear=3),
    Prior(0.25, slope=1, linear=10),
]
FINE_TUNE_OTHER = [
    Prior(1, 0.1, slope=0.05, local=0.3),
    Prior(11, 0.3, slope=0.05, local=0.8),
    Prior(3, slope=0.3, local=0.8),
    Prior(1.3, slope=0.3, local=2.5),
    Prior(0.45, slope=1, local=8),
    Prior(0.6, slope=0.3, linear=0.8, local=0.8),
    Prior(0.2, slope=1, linear=3, local=2.5),
    Prior(0.3, slope=0.3, linear=0.8),
    Prior(0.15, slope=1, linear=10),
]
ON_FEATURES = (0.4, 1, 2.5, 6, 20, 80)  # prior scales of a head on a transformer's features
BESIDE_FEATURES = (0.5, 3)  # and of the linear correction beside it
# The prior scale of an intercept of the target's own.
FREE_INTERCEPT = 3.0
FREE_LOGIT = 1.3
# For counts, what those scales multiply, in log rate: at most, and with no events.
MOST_COUNT_UNIT = 1.0
UNIT_WITHOUT_EVENTS = 0.3

# A label is plainly a skewed amount above this skewness and this coefficient of variation.
AMOUNT_SKEWNESS = 1.0
AMOUNT_VARIATION = 0.3

# The prior masses of the weighted learner's candidates.
WEIGHT_POWER = 0.25  # on the source weight, so that more borrowing has more mass
OWN_INTERCEPT_MASS = 0.7
SHARED_INTERCEPT_MASS = 1.4
SINGLE_SOURCE_MASS = 1.5  # shared among the sources, each pooled alone
SINGLE_SOURCE_WEIGHTS = (1.0, 0.1)

# Trust multiplies a first stage's prior mass. It goes by the standard deviation of its
# predictions, in units of the noise.
WEAK = 0.25  # below this, trust falls
STRONG = 1.75  # above this, the corrections' priors widen
LEAST_TRUST = 0.03
AGREEMENT = 0.55  # trust in a pool falls when it is weaker than this share of its median source

# Model averaging: prior masses, and the power on the marginal likelihood (the evidence).
STRATEGY_MASS = {"target_only": 0.1, "weighted": 0.22, "two_stage": 0.14, "fine_tune": 0.54}
STRATEGY_MASS["source_only"] = 0.14  # when asked for beside others: as two_stage, and not tuned
RANDOM_EFFECTS_MASS = 1.2  # beside those
EVIDENCE_POWER = 0.45  # every candidate is misspecified, so a power of 1 would be overconfident
# The share of the Occam factor that is ignored in a coefficient's interval.
WARY_RELIEF = 0.5
WARY_LOGIT_RELIEF = 0.2
# How that share grows as classes come to separate, and its limit.
SEPARABLE_SLOPE = 1.5
MOST_SEPARABLE_RELIEF = 0.85

# The local correction, a Gaussian process on a finite basis.
FUNCTIONS_A_ROW = 2  # basis functions; more would fit better, but disclose more of the rows
REACH = 3.0  # the kernel's distance between two typical target rows
INDICATOR_DISTANCE = 0.5  # beside a number's
LEAST_RELEVANCE = 0.1  # added to each column's

# Boosting.
LEAVES = 16
FEW_LEAVES = 6
ROWS_FOR_LEAVES = 1500
ROWS_IN_LEAF = 10
COLUMNS_OF_A_TREE = 60  # of a wide table: with fewer, it would seldom see two that matter
LEARNING_RATE = 0.1
MANY_CLASSES_RATE = 0.15
PATIENCE = 15  # rounds without a gain on held-out rows
ROWS_FOR_A_LEAF = 1500  # of the trees that grow with the data
MOST_GROWING_ROUNDS = 1000
ROWS_FOR_A_HIGHER_RATE = 60_000

# Derived columns.
MANY_LEVELS = 30  # a category with more gets a target encoding
MOST_LEVELS_WITH_CODES = 250  # with more, that is all it has
MOST_WORDS = 60_000
WORD_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3)  # in rows' worth, tried while each gains
# The prior deviation of a target's own effects, where no source shows it, and its multiples.
LEVEL_DEVIATION = 0.5
WORDS_DEVIATION = 0.5
LEVEL_LADDER = ((1, 1.0), (3, 0.3), (10, 0.1))  # with masses, beside 1 for no such effects
LEARNED_LEVEL_LADDER = ((1, 4.0), (3, 0.5))  # the same, beside the random-effects prior

# The networks.
WEIGHT_FOR_TWO_NETWORKS = 0.3  # in the blend; a member with less is one network
UNITS = 96  # of each of two layers
NETWORK_RATE = 0.007
WEIGHT_DECAY = 2e-4
AVERAGED_STEPS = 55  # the memory of the weights' moving average
NETWORK_PATIENCE = 3
FREQUENCIES = (0.3, 0.6, 0.6, 1.8)  # the deviations from which each number's are drawn

# Quick refits, whose left-out rows only set weights, priors and estimates.
QUICK_UNITS = 48
QUICK_PATIENCE = 1
QUICK_ROUNDS = 20  # of boosting, at a rate that makes up for the rest,
MOST_QUICK_RATE = 0.35  # unless that would be higher
MANY_CLASSES_QUICK_ROUNDS = 30
QUICK_SITES = 3  # that trees which see the site are averaged over

# The random-effects prior. The first is where the search for each scale starts.
RANDOM_EFFECTS_START = Prior(1, 0.3, slope=0.1, linear=0.25, local=0.5)
SUBSAMPLE_EVIDENCE_WEIGHT = 0.5  # of its evidence, since pieces of one site are not independent
LADDER = ((0.5, 1), (1, 2), (2, 1.2), (4, 0.5), (10, 0.25))  # multiples of its scales; masses
OWN_INTERCEPT_SHARE = 0.15  # the part of each one's mass that leaves the intercept to the target

# The share of the first stage that a member takes from those listed before it.
SITE_TREES_SHARE = 1 / 3
NETWORKS_SHARE = 0.6
GROWING_TREES_SHARE = 0.5
# How far left-out sites move the weights from those shares: the prior's standard deviation, and the
# most rows that one site counts for, unless all of them together would then count for fewer.
WEIGHTS_DEVIATION = 0.12
ROWS_OF_A_SITE = 300
ROWS_OF_ALL_SITES = 1500
LEAST_WEIGHT = 0.05  # a member with less is dropped

# The trees that see the target: the shares tried, and the power on their left-out likelihood.
POOLED_TREES_SHARES = (0.0, 0.25, 0.5, 0.75)
POOLED_TREES_POWER = 1.5
# Their prior is centred this much above the weight of the trees that see the site.
POOLED_TREES_BONUS = 0.15
POOLED_TREES_DEVIATION = 0.3

# The shrinkage estimate: a prior for the log of the target's loss, from the held-out sources'.
SITES_APART_WORTH = 2  # the number of sites that a guess at their deviation counts as
ONE_SOURCE_APART = 0.6  # the prior's scale when there is only one source
UNLIKE_EVERY_SOURCE = 0.02  # the chance that the target's loss could be anything
OWN_TAIL = 2.0  # target losses that vary this many times more than the sources' are unlike them
ENTROPY_POWER = 0.5  # on the ratio by which the target's rows cut the predictions' entropy
TAIL_POWER = 2.0  # on the share of the sources' losses that their five largest leave
MODEL_LUCK = 0.15  # the deviation of one fit's log risk about the average fit's, up to 80 rows


class Spread(NamedTuple):
    """How the log of one kind of loss varies."""

    sites_apart: float  # a guess at its standard deviation between sites
    luck: float  # as MODEL_LUCK
    narrowing: float = 1.0  # of its interval


USUAL_SPREAD = Spread(0.3, MODEL_LUCK)
BOUNDED_SPREAD = Spread(0.15, 0.04)  # of the ranked probability score
# Censoring weights add to the variance of the rows' losses, but hardly to that of their mean.
CENSORED_SPREAD = Spread(0.15, 0.04, 0.8)
# A rare event's score goes with its rate. Between these, the usual spread fades out.
RARE_SCORES = (0.04, 0.14)

# A new label's distribution about its prediction.
SCALE_LEAVES = 6  # of the trees of the sources' absolute residuals
SCALE_RATE = 0.15
SCALE_ROUNDS = 40
TREES_POWER = 0.85  # the usual power of their scale at a target
# The prior deviations of the log of the target's factor, that power, and the prediction's power:
# at a usual target, and at an unusual one.
SCALE_PRIOR_DEVIATIONS = ((0.2, 0.2, 0.25), (2.0, 0.7, 0.8))
UNUSUAL_SCALE = 0.2  # the chance of the second
SOURCES_SHAPE_WORTH = 200  # the target rows that the sources' shape counts as
USUAL_SHAPE_WORTH = 50  # the same for Tukey's g-and-h, where there is none
SHAPE_NOISE = 5.0  # over the rows: a squared distance between shapes that chance seldom passes
RESIDUAL_TAIL = 0.07  # Tukey's h
SKEW_TO_G = 0.25
MOST_G = 0.7
SCALE_DOUBT = 1.25  # times the variance of the factor's log: how much wider that makes an interval
UNSEEN_DISPERSION = 0.2  # that a short exposure may hide, and a far longer one would show
LEAST_LOWER_COUNT = 0.2  # a lower quantile of whole counts that is under this is 0
LEAST_AMOUNT_QUANTILE = 0.1  # the same for amounts with zeros, as a share of the prediction


class Drift(NamedTuple):
    """How one part of the cost of time behaves, as the log of a ratio of losses."""

    usual: float  # the prior's scale, for what all the sites share
    sites_apart: float  # the same for one site's departure from that
    origin_luck: float  # the deviation of the target's one backtest, over the shared part
    growth: float  # the power of a period's length by which it grows
    carried: float  # its excess on the following period, over a backtest's
    luck: float  # the deviation of the log of that ratio


class Drifts(NamedTuple):
    staleness: Drift
    difficulty: Drift
    unseen: float  # the deviation of a change that no backtest showed


# The cost of time; these were chosen on simulations of drift and on two dated tables.
DRIFT_OF_NUMBERS = Drifts(
    Drift(0.16, 0.04, 2.0, 0.5, 2.6, 0.5), Drift(0.14, 0.06, 0.3, 1.5, 1.6, 0.3), 0.13
)
DRIFT_OF_PROBABILITIES = Drifts(
    Drift(0.12, 0.04, 0.8, 0.5, 1.5, 0.9), Drift(0.13, 0.05, 0.3, 1.0, 0.8, 0.7), 0.1
)
DRIFT_APART = 0.2  # a site's further departure, over the shared part
MOST_DRIFT_FACTOR = 5.0  # by which a quick model's cost may understate a better model's
ADDED_COST = 0.5  # 0 if time multiplies a loss, and 1 if it adds an amount that is known apart
COSTS_CORRELATION = 0.6  # between a model's cost of time and a baseline's
ORIGINS_APART = 0.1  # the deviation between two backtests of the same drift

# The baseline hazard's random-walk priors. A scale is the root mean square of what the walk adds
# to the log hazard.
INTERVALS = 12
BORROWED_WALKS = (0.1, 0.5, 2.0)
OWN_WALKS = (0.6, 2.0)

# The cut points' priors. A scale is the deviation of an average grade's log probability.
GRADE_DEPARTURES = (0.1, 0.3, 1.0)  # from a source's
OWN_GRADE_DEPARTURES = (0.7, 2.0)  # from equally likely grades
MOST_GRADE_DEPARTURE = 3.0  # that of a very rare grade
CUT_POINTS_SLOPE = 0.3  # the deviation of the scores' slope, while cut points are fitted

# The assessment.
LABEL_MARGIN = 0.25  # predictions are held to the labels' range, widened by this share each way
# A row is extrapolated beyond a column's range, widened by this over the root of the rows seen,
FEATURE_MARGIN = 2.0
LEAST_FEATURE_MARGIN = 0.05
# or if its distance is so many times this quantile of the target rows' distances.
NOVELTY_QUANTILE = 0.95
NOVELTY_FACTOR = 3.0
# A probability's interval; these were chosen on simulations, where the probability is known.
TRIMMED_TAILS = 3.0  # times 1 - level: the share of the widest candidates that is left out
UNMODELLED_LOGIT = 0.3  # the error in log odds that no candidate models
UNMODELLED_ROWS = 300  # past which that error falls as 1 / sqrt(rows)
WIDENING = 1.25  # of a t interval for a risk
AMOUNT_NARROWING = 0.94  # of the same for an amount, which is also moved up
LEAST_DEVIANCE_VARIATION = 0.85  # the least coefficient of variation of an amount's deviance
MOST_COUNT_TAIL = 2.5  # the most that overdispersion multiplies a deviance's squared variation by
VERDICT_MARGIN = 0.01  # of the other model's risk: a smaller gain is not worth a verdict
RANKING_MARGIN = 0.02  # the same, between two representations
BAYES_FACTOR = 10.0  # that one source's effect needs


class Gain(NamedTuple):
    """What is expected of the log of the model's loss over a baseline's, and what settles it."""

    idle: float  # before any source: the chance that the model has nothing over the baseline,
    cost: float  # and then its excess loss, times the number of rows;
    anything: tuple[float, float]  # otherwise the centre and the scale
    unlike: tuple[float, float]  # the chance that the target is unlike one source, and several
    widening: float  # of the paired standard error
    luck: float  # a further error, times the number of rows
    sure: float  # the probability that a verdict needs


GAINS = {
    "constant": Gain(0.7, 1.0, (-0.3, 0.4), (0.55, 0.25), 1.1, 2.0, 0.8),
    "target_only": Gain(0.2, 0.5, (-0.22, 0.2), (0.7, 0.85), 1.0, 4.0, 0.9),
    "source_only": Gain(0.4, 0.0, (-0.15, 0.3), (1.0, 0.8), 1.0, 1.5, 0.85),
}
LEAST_GAIN = 0.02  # a smaller one is never called useful, or clearly better
SURELY_NO_GAIN = 0.95
GAINS_APART = 0.03  # a guess at the deviation between sites, plus this share of the gain itself
GAINS_APART_SHARE = 0.3
USEFUL_SCORE = 2.0  # the z of a useful model's correlation with the labels, at a few rows
BORROWING_POWER = 0.6  # on the Bayes factor for borrowing, in the odds of a gain
RANKS_APART = 0.05  # a guess at how sites' AUCs differ, as the arcsine of the root
RANKS_TARGET_APART = 0.06  # how far a target departs even from sources that all agree
RANKS_LUCK = 0.05  # the deviation of one fit's about its site's, up to 80 rows
RANKS_UNLIKE = 0.07
