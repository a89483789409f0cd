import numpy as np
import scipy
from attrs import field, frozen

from ensemblekit.combiners.sums import WeightedSum
from ensemblekit.contracts import Floats, Ints, Sample, number


@frozen(repr=False)
class Blend(WeightedSum):
    """A sum with one weight for each learner, fitted to the rows that its members held out.

    Every learner is fitted to each of the sampler's samples. The weights are at least 0, and minimise squared error or
    log loss. They need not sum to 1, so they also calibrate the probabilities.

    Attributes:
        shrinkage: How hard the weights are pulled towards each other. It matters only where rows are few.

    >>> Blend(shrinkage=20.0)
    Blend(shrinkage=20.0)
    """

    scope = "global"  # type: ignore[assignment]
    shrinkage: float = field(default=5.0, validator=number(0))

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"fitted", "weighs"})

    def weigh(self, evidence: Floats, baseline: Floats, sample: Sample) -> Floats:
        weight = sample.row_weight / sample.row_weight.mean()
        if sample.n_classes:
            return self._for_log_loss(evidence, baseline, sample.target, weight)
        return self._for_squared_error(evidence, sample.response - baseline, weight)

    def _for_squared_error(self, evidence: Floats, y: Floats, weight: Floats) -> Floats:
        """Each target is measured in units of its error under equal weights."""
        n_learners = len(evidence)
        errors = np.sqrt(np.average((y - evidence.mean(axis=0)) ** 2, axis=0, weights=weight))
        scale = np.sqrt(weight)[:, None] / np.where(errors > 0, errors, np.inf)
        pull = np.sqrt(2 * self.shrinkage)
        design = np.vstack([(evidence * scale).reshape(n_learners, -1).T, pull * np.eye(n_learners)])
        weights: Floats = scipy.optimize.nnls(design, np.append(y * scale, np.full(n_learners, pull / n_learners)))[0]
        return weights

    def _for_log_loss(self, evidence: Floats, baseline: Floats, labels: Ints, weight: Floats) -> Floats:
        n_learners, n_rows, _ = evidence.shape
        for_own_class = np.einsum("lr,r->l", evidence[:, np.arange(n_rows), labels], weight)
        by_class = np.ascontiguousarray(evidence.transpose(0, 2, 1))  # NumPy is slow along a short last axis

        def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
            scores = np.einsum("l,lcr->cr", weights, by_class) + baseline[:, None]
            top = scores.max(axis=0)
            odds = np.exp(scores - top)
            total = odds.sum(axis=0)
            loss = (weight * (np.log(total) + top)).sum() - (weights * for_own_class).sum()
            slope = np.einsum("lcr,cr->l", by_class, odds * (weight / total)) - for_own_class
            # A weak pull on their sum keeps the weights finite where the held-out rows are all predicted right.
            apart, excess = weights - weights.mean(), weights.sum() - 1
            loss += self.shrinkage * (apart**2).sum() + excess**2
            return loss / n_rows, (slope + 2 * self.shrinkage * apart + 2 * excess) / n_rows

        equal = np.full(n_learners, 1 / n_learners)
        weights: Floats = scipy.optimize.minimize(
            loss_and_slope, equal, jac=True, bounds=[(0, None)] * n_learners, tol=1e-7
        ).x
        return weights
