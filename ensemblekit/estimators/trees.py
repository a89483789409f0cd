"""Tree controls as flat parameters."""

from dataclasses import fields
from typing import Any

from ensemblekit.estimators.common import is_everything, parameters
from ensemblekit.learners import Cart


@parameters
class TreeControls:
    """Parameters of the presets that grow their own trees. Each is explained on `learners.Cart`."""

    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: Any = 1
    min_samples_split: float = 2
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: Any = 1.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    interaction_cst: Any = None
    max_bins: int | None = 255
    category_smoothing: float = 10.0

    def _cart(self, **others: Any) -> Cart:
        controls = {field.name: getattr(self, field.name) for field in fields(TreeControls)}
        if is_everything(self.max_features):
            del controls["max_features"]
        return Cart(**controls | others)
