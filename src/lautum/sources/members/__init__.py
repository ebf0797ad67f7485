"""The models of the sources that the first stage blends, a file each. See `member.Member`."""

from lautum.sources.members.growing_trees import GrowingTreesMember
from lautum.sources.members.linear import LinearMember
from lautum.sources.members.member import Member
from lautum.sources.members.networks import NetworksMember
from lautum.sources.members.site_trees import SiteTreesMember
from lautum.sources.members.trees import TreesMember

# Before any site is left out, each takes its `share` of the blend from those before it.
KINDS: list[type[Member]] = [
    LinearMember,
    TreesMember,
    SiteTreesMember,
    NetworksMember,
    GrowingTreesMember,
]
