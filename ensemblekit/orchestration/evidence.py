"""Putting unlike members on one scale, so that they can be added."""

from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from ensemblekit.contracts import Features, Floats, Formula, Link, Member, Sample, Term
from ensemblekit.contracts.link import LOG
from ensemblekit.orchestration.ensemble import Ensemble

SCORE_PER_SHARE = 4.0  # the slope of the log-odds at one half
LEAST_SHARE = 1e-15
BENEFIT_OF_DOUBT = 0.05  # of a class's share of all rows; it is added, so that no vote for a class doesn't rule it out


@frozen(eq=False)
class LogOdds(Member):
    """Another member's one score as the scores of two classes: 0 and itself."""

    member: Member

    def predict(self, features: Features) -> Floats:
        return np.hstack([np.zeros((len(features), 1)), self.member.outputs(features, 1)])

    def formula(self) -> Formula:
        return Formula(np.zeros(2), (Term(self.member.formula(), output=1),))


@frozen(eq=False)
class LogShares(Member):
    """The logarithm of `floor` plus another member's class shares. It tells a few votes from none."""

    member: Member
    floor: Floats

    def predict(self, features: Features) -> Floats:
        return LOG(self.member.outputs(features, len(self.floor)) + self.floor)

    def formula(self) -> Formula:
        return Formula(self.floor, (Term(self.member.formula()),), link=LOG)


class Evidence(NamedTuple):
    """How far a member moves the scores from the baseline: `scale * (outputs - neutral)`."""

    member: Member
    scale: float
    neutral: Floats

    def of(self, features: Features) -> Floats:
        return self.scale * (self.member.outputs(features, len(self.neutral)) - self.neutral)


class Baseline:
    """What is predicted without a look at the columns: the mean target, or each class's share."""

    def __init__(self, sample: Sample) -> None:
        self.has_classes, weight = bool(sample.n_classes), sample.row_weight
        if self.has_classes:
            self.prediction = np.bincount(sample.target, weight, sample.n_classes) / weight.sum()
            self.scores, self.link = np.log(np.maximum(self.prediction, LEAST_SHARE)), Link("softmax")
        else:
            self.prediction = np.average(sample.response, axis=0, weights=weight)
            self.scores, self.link = self.prediction, Link()

    def evidence(self, member: Member) -> Evidence:
        if not self.has_classes:
            return Evidence(member, 1.0, self.prediction)
        if not isinstance(member, Ensemble) or member.link.function not in ("share", "softmax"):
            return Evidence(member, SCORE_PER_SHARE, self.prediction)
        if member.link.function == "share":
            return Evidence(LogShares(member, BENEFIT_OF_DOUBT * np.exp(self.scores)), 1.0, self.scores)
        # Its own start is dropped, since that would rule out any class that its sample happens to lack.
        scores = evolve(member, link=Link(), start=np.zeros_like(member.start))
        neutral = np.zeros_like(self.prediction)
        return Evidence(LogOdds(scores) if len(member.start) == 1 else scores, member.link.scale, neutral)
