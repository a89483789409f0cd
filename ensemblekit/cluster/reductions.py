"""Exact reductions over the rows of all workers."""

import numpy as np

from ensemblekit.contracts import Floats, Partition
from ensemblekit.contracts.peers import Peers
from ensemblekit.orchestration.reductions import TIE, LocalReductions, checked_ids, one_per_row

DIGIT_BITS = 8
SIGN = np.uint64(1 << 63)


class TeamReductions(LocalReductions):
    """Each gives what it would on all the rows in one process."""

    def __init__(self, peers: Peers) -> None:
        self.peers = peers

    def quantile(self, values: Floats, weight: Floats, share: float, by: Partition) -> Floats:
        """Find its bits from the top, a digit at a time, by adding up the weight of the rows with each digit."""
        bits, weight, ids = (one_per_row(values, by) + 0.0).view(np.uint64), one_per_row(weight, by), checked_ids(by)
        keys = np.where(bits >= SIGN, ~bits, bits | SIGN)  # these are ordered as the values are
        found, wanted, sets = np.zeros(by.size, np.uint64), None, np.arange(by.size)
        for shift in range(64 - DIGIT_BITS, -1, -DIGIT_BITS):
            digits = (keys >> shift).astype(np.uint8)
            ours = np.bincount(ids.astype(np.intp) << DIGIT_BITS | digits, weight, by.size << DIGIT_BITS)
            mass = self.peers.merge(ours.astype(float), np.add).reshape(by.size, -1)
            running = mass.cumsum(axis=1)
            wanted = share * running[:, -1] * (1 - TIE) if wanted is None else np.minimum(wanted, running[:, -1])
            chosen = np.argmax((running >= wanted[:, None]) & (mass > 0), axis=1)
            wanted -= np.where(chosen > 0, running[sets, chosen - 1], 0)
            found |= chosen.astype(np.uint64) << shift
            remaining = np.flatnonzero(digits == chosen[ids])
            keys, weight, ids = keys[remaining], weight[remaining], ids[remaining]
        return np.where(mass.any(axis=1), np.where(found >= SIGN, found ^ SIGN, ~found).view(float), 0.0)
