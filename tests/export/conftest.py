import pytest

pytest.importorskip("onnxruntime", reason="it has no build for Python 3.15")
