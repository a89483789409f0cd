"""Learning to rank. Each row's query is given to `fit` as `groups`."""

from ensemblekit import Learner, Loss, Sampler, hookimpl
from ensemblekit_ranking.lambdarank import LambdaRank
from ensemblekit_ranking.metric import ndcg
from ensemblekit_ranking.per_query import PerQuery
from ensemblekit_ranking.recipes import LAMBDAMART

__all__ = ["LAMBDAMART", "LambdaRank", "PerQuery", "ndcg"]

ensemblekit_contract = 1


@hookimpl
def ensemblekit_losses() -> dict[str, type[Loss]]:
    return {"lambdarank": LambdaRank}


@hookimpl
def ensemblekit_samplers() -> dict[str, type[Sampler]]:
    return {"per_query": PerQuery}


@hookimpl
def ensemblekit_recipes() -> dict[str, Learner]:
    return {"lambdamart": LAMBDAMART}
