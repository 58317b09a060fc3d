"""Stage 7: far more shuffled guides than anyone has labelled, against the last stage's ordered reading of them."""

import copy
from collections.abc import Sequence

import numpy as np

from stepgraph.models.joint.network import JointNetwork
from stepgraph.training.builtin.linking import Example, LinkingObjective
from stepgraph.training.builtin.recipe import Linking


class PractisingObjective(LinkingObjective):
    """Each epoch is a fresh share. No labels hold the ordered reading in place, so a frozen copy gives it."""

    def __init__(self, network: JointNetwork, shares: Sequence[Sequence[Example]], settings: Linking) -> None:
        super().__init__(network, [], shares, settings)
        self.teacher = copy.deepcopy(network, {id(network.vocabulary): network.vocabulary})

    def updates(self, epoch: int) -> list[list[list[Example]]]:
        return self._shuffled([self.unlabelled[epoch]], np.random.default_rng([self.settings.schedule.seed, epoch]))
