"""Test loss alone, averaged over several splits, since one split of a small set is off by a percent or more.

python -m tests.benchmarks.accuracy --data DIR [--splits 10]
"""

import argparse
import warnings

import numpy as np

from tests.benchmarks import family
from tests.benchmarks.peers import US


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of public sets")
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| set and loss | ours | best peer | difference |\n" + "| --- " * 4 + "|")
    for label, load, choose in family.loss_rows(options.data):
        losses = {}
        for seed in range(options.splits):
            problem = load(seed)
            for name, contender in choose(problem, 2).items():
                losses.setdefault(name, []).append(
                    problem.loss(contender.make().fit(problem.X, problem.y).predict(problem.X_test))
                )
        means = {name: np.mean(own) for name, own in losses.items()}
        ours, best = means.pop(US), min(means, key=means.get)
        print(
            f"| {label.removeprefix('set ')} | {ours:.4g} | {means[best]:.4g} {best} | {ours / means[best] - 1:+.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
