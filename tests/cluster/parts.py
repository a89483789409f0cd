"""Parts as a plugin would write them. Workers import them from here."""

import os

import numpy as np
from attrs import frozen

import ensemblekit as ek
from ensemblekit.losses import Squared


class LogCosh(ek.Loss):
    """It declares no scope, and gives nothing but a gradient."""

    def gradient(self, y, scores, context):
        return np.tanh(scores - y)


class Costly(ek.Loss):
    scope = "row"

    def gradient(self, y, scores, context):
        return (scores - y) * context.side["cost"][:, None]


class Standardised(ek.Loss):
    def gradient(self, y, scores, context):
        return (scores - y) / np.std(scores - y)


class StartsAtItsOwnMean(ek.Loss):
    scope = "row"

    def gradient(self, y, scores, context):
        return np.sign(scores - y)

    def start(self, y, scores, context):
        return np.mean(y, axis=0)


class SkipsEasyRows(ek.Sampler):
    scope = "row"

    def sample(self, sample, context):
        return sample.with_counts(np.abs(sample.response[:, 0]) > 0.2)


class StepsByOwnRows(ek.Step):
    def take(self, round, context):
        return ek.Move(round.member, 1 / (1 + np.abs(round.y - round.scores).mean()))


@frozen
class KillsItsWorker(Squared):
    """Ends the process of one worker in round 3: once for each of the files, which it makes."""

    files: tuple

    def gradient(self, y, scores, context):
        if context.round == 3 and context.peers.size > 1 and context.peers.seat.rank == 1:
            for file in self.files:
                if not file.exists():
                    file.touch()
                    os._exit(1)
        return scores - y
