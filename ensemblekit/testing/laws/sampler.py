"""Laws for samplers."""

import numpy as np

from ensemblekit.contracts import Floats, Sample
from ensemblekit.orchestration.members import draw
from ensemblekit.testing.case import Case, Law, require, require_close, row_blocks
from ensemblekit.testing.problem import Problem


def shapes(case: Case) -> None:
    drawn = _draw(case, case.sample())
    require(not np.isin(drawn.held_out, drawn.rows).any(), "some held-out rows are also in the bag")


def chaining(case: Case) -> None:
    sample = case.sample()
    earlier = sample.with_rows(sample.rows[sample.rows % 3 > 0]).with_columns(sample.columns[::2])
    drawn = _draw(case, earlier)
    fault = "it brings back {} that an earlier sampler left out; draw from {}"
    require(np.isin(drawn.rows, earlier.rows).all(), fault.format("rows", "sample.copies()"))
    require(np.isin(drawn.columns, earlier.columns).all(), fault.format("columns", "sample.columns"))


def scope(case: Case) -> None:
    if case.part.scope != "row":
        return

    def total_weights(problem: Problem) -> Floats:
        drawn = case.part.sample(case.sample(problem), problem.context())
        return np.bincount(drawn.rows, drawn.bag_weight, len(problem.y)).astype(float)

    apart = np.concatenate([total_weights(case.problem.take(rows)) for rows in row_blocks(case.problem)])
    require_close(apart, total_weights(case.problem), "its scope is 'row', but a row's draw depends on other rows")


def _draw(case: Case, sample: Sample) -> Sample:
    return draw([case.part], sample, case.problem.context())


LAWS: list[Law] = [shapes, chaining, scope]
