"""The first stage's list of members, in saved sources."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lautum
from lautum.sources.members.member import BaseModels

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
SAMPLE = runpy.run_path(str(Path(__file__).parent / "default_stage_sample.py"))


@pytest.fixture(scope="module")
def sources():
    return lautum.load(SAMPLE["SAMPLE"])


def with_blend(sources, **changes):
    (part,) = sources.parts
    models = replace(part.source_models, blend=replace(part.source_models.blend, **changes))
    return replace(sources, parts=(replace(part, source_models=models),))


def test_format_2_becomes_a_list_with_the_weights_of_then(sources):
    blend = sources.parts[0].source_models.blend
    names = [member.stored_name for member in blend.members]
    assert names == ["LinearMember", "TreesMember", "SiteTreesMember", "NetworksMember"]
    assert blend.weights == pytest.approx([0, 0.4 * 2 / 3, 0.4 / 3, 0.6])


def test_format_2_predicts_what_it_did_even_when_saved_again(sources, tmp_path):
    sources.save(tmp_path / "again")
    now = SAMPLE["predictions"](lautum.load(tmp_path / "again"))
    for name, then in json.loads(SAMPLE["EXPECTED"].read_text()).items():
        # Single-precision sines differ between processors.
        np.testing.assert_allclose(now[name], then, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("rows_share", "count"), [(1.0, 1), (0.25, 4)])
def test_members_without_weight_add_no_map_and_the_trees_take_up_a_discount(
    sources, rows_share, count
):
    (part,) = with_blend(sources, weights=np.array([0, 0, 0, 1.0])).parts
    base = BaseModels.of_loss(part.content.encoder, part.content.moments, part.content.boosted)
    blend = part.source_models.blend
    predictor = blend.predictor(base, rows_share=rows_share)
    coded = np.array([[0.5, 0], [-1, 1]])
    _, trees, _, networks = (member.predictor(base).raw(coded) for member in blend.members)
    assert len(predictor.terms) == count
    assert predictor.raw(coded) == pytest.approx(trees + rows_share * (networks - trees))


@pytest.mark.parametrize("weights", [[1.0], [0, 1, 1, 1.0], [-1, 1, 0, 1.0], [np.nan, 1, 0, 0]])
def test_weights_that_make_no_mean_are_refused(sources, weights, tmp_path):
    with pytest.raises(ValueError, match="weights"):
        with_blend(sources, weights=np.array(weights)).save(tmp_path / "sources")


def test_a_member_of_other_outputs_is_refused(sources, tmp_path):
    linear, trees, site_trees, networks = sources.parts[0].source_models.blend.members
    members = (linear, trees, replace(site_trees, intercept=np.zeros(2)), networks)
    with pytest.raises(ValueError, match="intercept of SiteTreesMember"):
        with_blend(sources, members=members).save(tmp_path / "sources")
