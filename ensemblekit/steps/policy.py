"""What AdaBoost's steps do with a member that is useless, and with one that is perfect."""

from typing import Literal

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Move, Round, Step, integer, one_of


@frozen(repr=False, kw_only=True)
class WithPolicy(Step):
    on_failure: Literal["stop", "reset"] = field(default="stop", validator=one_of("stop", "reset"))
    max_resets: int = field(default=25, validator=integer(1))

    def reject(self, round: Round, reason: str, failed: bool) -> Move:
        """Drop the member, and reset the weights or stop, as `on_failure` says."""
        if self.on_failure == "reset" and round.rejections < self.max_resets:
            return Move(None, restart=True)
        return Move(
            None, stop=reason + (f", after {self.max_resets} resets" if round.rejections else ""), failed=failed
        )


def decisive(round: Round, least: float) -> Move:
    """Keep a perfect member with a finite weight that outvotes all the others, and stop."""
    weight = float(np.abs(round.weights).sum() + least)
    return Move(round.member, weight, stop="a member made no mistake", notes={"error": 0.0, "alpha": weight})
