"""Running an exported model as a server would, with nothing of ours between the user's values and onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd

import ensemblekit as ek
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.sums import trees_of


def session_for(model):
    exported = ek.to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def feed(session, X):
    if isinstance(X, np.ndarray):
        return {"X": X.astype(float)}
    columns = {str(name): column for name, column in pd.DataFrame(X).items()}
    return {port.name: _values(columns[port.name], port.type)[:, None] for port in session.get_inputs()}


def _values(column, kind):
    if kind == "tensor(string)":
        return np.array(["" if pd.isna(value) else str(value) for value in column], object)
    if column.dtype.kind in "Mm":
        origin = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - origin) / pd.Timedelta(1, "us")
    return column.astype(float).to_numpy()


def largest_error(model, X, session=None):
    """Labels must be equal."""
    session = session or session_for(model)
    *label, found = session.run(None, feed(session, X))
    expected = model.predict_proba(X) if label else model.predict(X)
    assert found.shape == expected.shape
    if label:
        np.testing.assert_array_equal(label[0], model.predict(X))
    return np.abs(found - expected).max(initial=0)


def on_thresholds(model, X, n_rows, seed=0):
    """Rows of X in which every number is on one of the model's thresholds, or one float64 away from it."""
    rng, trees = np.random.default_rng(seed), [Nodes(part.tree) for part in trees_of(model.ensemble_.formula())]
    columns, thresholds = (np.concatenate([getattr(own, name) for own in trees]) for name in ("columns", "thresholds"))
    rows = pd.DataFrame(X).sample(n_rows, replace=True, random_state=seed)
    for index, column in enumerate(model.schema_.columns):
        own = thresholds[(columns == index) & np.isfinite(thresholds)]
        if column.kind == "numbers" and len(own):
            drawn = rng.choice(own, n_rows)
            rows[rows.columns[index]] = np.nextafter(drawn, drawn + rng.choice([-np.inf, 0, np.inf], n_rows))
    return rows.to_numpy() if isinstance(X, np.ndarray) else rows
