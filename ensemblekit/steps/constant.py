from attrs import frozen

from ensemblekit.contracts import Context, Move, Round, Step


@frozen(repr=False)
class Constant(Step):
    """Adds the member as it was fitted, times the learning rate.

    >>> Constant().needs
    {'loss': 'scores'}
    """

    scope = "row"

    def take(self, round: Round, context: Context) -> Move:
        return Move(round.member, round.learning_rate)
