"""Format 2, frozen: its records' fields, and how they become those of format 3."""

import numpy as np

from lautum.storage.records import Stored

FIELDS = {
    "SavedModel": "assessment model parameters reading signature stage",
    "Signature": "domain_name exposure_name has_exposure named names",
    "Model": "bounds columns dispersion gap_shares level maps novelties outcome raw_limits "
    "residual_quantile seen_high seen_low spread weights",
    "StoredOutcome": "baseline classes event task",
    "Assessment": "advice baselines calibration classes coefficients columns constant counts "
    "curves events horizon importance inputs label left_out left_out_baselines "
    "left_out_metrics level metrics path positive_class profiles shift sources "
    "strategies subgroups target_domain target_rows task threshold thresholds "
    "unlabelled_rows update_verdict use_verdict verdict warnings",
    "Estimate": "estimate high low",
    "Novelty": "centre components encoder limit variances",
    "LocalFeatures": "encoder frequencies",
    "LocalBasis": "anchors encoder functions reach",
    "Recoded": "map recoding",
    "OwnOutputs": "encoder width",
    "RecodedTrees": "mixing recoding trees",
    "Recoding": "defaults factors positions tables",
    "StoredEstimator": "boosted fitted name output parameters steps",
    "BoostedModel": "by_name classes columns first intercept link made_from trees",
    "Networks": "centre inputs limits link members scale",
    "NetworkInputs": "encoder frequencies quantiles",
    "SiteTrees": "sites trees",
    "Baseline": "cumulative ends horizon steps",
    "Column": "kind levels name",
    "Encoder": "centre codes fill high indicators low numbers scale shares",
    "Trees": "outputs scale text",
    "SavedNetwork": "classes column level metrics network probe radius rows",
    "Probe": "centre intercept scale softening weights",
    "SourceSummary": "baseline classes columns content has_exposure label name named notes rows "
    "task",
    "Statistics": "constants encoder label_piles label_range label_spread moments penalty stage "
    "value_range",
    "Moments": "centre cross gram level rows squares weight",
    "Boosted": "intercept linear_share relevance trees",
    "Coefficients": "codes columns estimates fills intercept standard_errors",
    "LearnedSources": "parts",
    "LearnedRows": "baseline classes columns content given_classes has_exposure label lessons "
    "members name named notes rows task",
    "Quadratic": "centre curvatures directions dispersion level penalty pulls rows squares weight",
    "Losses": "labels means measure most relative sizes variance variation",
    "Unchanged": "figures residuals sizes",
    "Member": "dispersion level name penalty rows slopes",
    "Lessons": "deviations networks rehearsal site_level site_trees",
    "Rehearsal": "departures losses unchanged",
    "Departures": "intercept linear local reach slope typical",
}


def upgrade(record: Stored) -> Stored:
    """Return the record in format 3. Any field that is not added here has a default."""
    if record.name != "LearnedRows":
        return record
    lessons = dict(record.fields["lessons"].fields)
    site_trees = {"trees": lessons.pop("site_trees"), "intercept": lessons.pop("site_level")}
    networks = lessons.pop("networks")
    members = [Stored("LinearMember", {})]
    weights = np.ones(1)
    # Each took a fixed share of the first stage from those before it.
    for present, share, member in (
        (record.fields["content"].fields["stage"], 1.0, Stored("TreesMember", {})),
        (site_trees["trees"], 1 / 3, Stored("SiteTreesMember", site_trees)),
        (networks, 0.6, Stored("NetworksMember", {"networks": networks})),
    ):
        if present is not None:
            members.append(member)
            weights = np.append((1 - share) * weights, share)
    lessons["blend"] = Stored("WeightedMembers", {"members": tuple(members), "weights": weights})
    return Stored(record.name, record.fields | {"lessons": Stored("Lessons", lessons)})
