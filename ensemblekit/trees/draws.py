"""Random numbers as a function of what they are for, so that no thread's timing can change them."""

from ensemblekit.kernels import inlined, u

GOLDEN, FIRST_MIX, SECOND_MIX = u(0x9E3779B97F4A7C15), u(0xBF58476D1CE4E5B9), u(0x94D049BB133111EB)
FOR_COLUMN, FOR_CUT, FOR_PLANE = 0, 1, 2


@inlined
def _scramble(state: int, salt: int) -> int:
    """One step of the SplitMix64 generator."""
    mixed = u(state) + u(salt) * GOLDEN
    mixed = (mixed ^ (mixed >> u(30))) * FIRST_MIX
    mixed = (mixed ^ (mixed >> u(27))) * SECOND_MIX
    return mixed ^ (mixed >> u(31))


@inlined
def uniform(seed: int, node: int, rank: int, purpose: int) -> float:
    """A number in [0, 1)."""
    return float(_scramble(_scramble(seed, node), (rank << 20) + purpose) >> u(11)) * 2.0**-53
