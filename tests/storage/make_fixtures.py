"""Write the fixtures of the current format. Those that exist are never written again: every release must open them.

python -m tests.storage.make_fixtures
"""

import json
from pathlib import Path

import ensemblekit
from ensemblekit.storage.migrations import FORMAT
from tests.helpers import outputs
from tests.storage.models import MODELS, fitted, table

FIXTURES = Path(__file__).with_name("fixtures")
N_ROWS = 16

if __name__ == "__main__":
    folder = FIXTURES / f"format_{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        if not (path := folder / f"{name}.ek").exists():
            model, X = fitted(name), table(N_ROWS)
            ensemblekit.save(model, path)
            expected = {"outputs": outputs(model, X).tolist(), "predictions": model.predict(X).tolist()}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
