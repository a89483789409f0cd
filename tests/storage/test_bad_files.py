import copy
import pickle
import sys

import numpy as np
import pytest

import ensemblekit as ek
from ensemblekit.storage.archive import write_archive
from tests.helpers import outputs
from tests.storage.editing import Edit
from tests.storage.make_fixtures import FIXTURES
from tests.storage.models import MODELS, table

VALUES = [None, True, -1, 0, 1, 3, 2**31, 2**70, 0.5, "", "x", [], {}, [[]], {"$": "float", "text": "nan"}]


def fixture(name):
    return FIXTURES / "format_1" / f"{name}.ek"


def test_damaged_bytes_are_refused(path, rng):
    content = fixture("forest").read_bytes()
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in rng.choice(len(content), 200)]
    for damaged in [
        *flipped,
        *(content[:size] for size in range(0, len(content), 97)),
        content + b"\n",
        pickle.dumps(1),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ek.ModelFileError, match="edited"):
            ek.load(path)


def mutate(edit, rng):
    places = list(edit.places())
    (node, key), (other, other_key) = (places[index] for index in rng.choice(len(places), 2))
    match rng.integers(5):
        case 0:
            node[key] = VALUES[rng.integers(len(VALUES))]
        case 1:
            node[key] = (
                node[key] + int(rng.choice([-1, 1])) if type(node[key]) is int else copy.deepcopy(other[other_key])
            )
        case 2:
            del node[key]
        case _:
            blocks = [block for block in edit.blocks if block.size and block.dtype.kind in "if"]
            block = blocks[rng.integers(len(blocks))].reshape(-1)
            extremes = [2**31 - 1, -(2**31)] if block.dtype.kind == "i" else [np.nan, np.inf]
            block[rng.integers(len(block))] = rng.choice([*extremes, *range(-3, 6), 200, -200, 10**6])


@pytest.mark.parametrize("name", MODELS)
def test_a_mutated_file_is_refused_or_gives_a_working_model(name, path, rng):
    refused, X = 0, table(40)
    for _ in range(80):
        mutate(edit := Edit(fixture(name)), rng)
        try:
            model = ek.load(edit.write(path))
            with np.errstate(all="ignore"):
                assert len(outputs(model, X)) == 40
        except ek.ModelFileError, ek.DataError:  # the second if a column's name changed
            refused += 1
    assert 20 < refused < 80


@pytest.mark.parametrize(
    ("name", "record", "field", "at", "value"),
    [
        ("forest", "tree", "splits", (1, 0), 0),
        ("forest", "tree", "splits", (0, 0), 10**6),
        ("forest", "tree", "splits", (0, 0), -(2**31)),
        ("forest", "tree", "splits", (0, 2), 5),
        ("forest", "tree", "splits", (0, 2), -1),
        ("forest", "tree", "splits", (0, 3), -1000),
        ("forest", "tree", "splits", (0, 3), 1000),
        ("forest", "tree", "values", 0, np.nan),
        ("forest", "binning", "starts", 1, 10**6),
        ("forest", "binning", "n_bins", 0, 3),
        ("forest", "binning", "table", slice(None), 300),
        ("oblique", "tree", "planes", (0, 1), 5),
        ("oblique", "tree", "planes", (0, 1), -1),
    ],
)
def test_an_index_out_of_range_is_refused(name, record, field, at, value, path):
    edit = Edit(fixture(name))
    edit.array(record, field)[at] = value
    with pytest.raises(ek.ModelFileError, match=f"of a stored {record}"):
        ek.load(edit.write(path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda edit: edit.document.update(format=2), "newer format 2.*Upgrade"),
        (lambda edit: edit.document["plugins"].update({"ensemblekit-absent": "1.2"}), "ensemblekit-absent 1.2"),
        (lambda edit: edit.document["estimator"].update(name="this:Zen"), "no member named"),
        (lambda edit: edit.document["fitted"].update(predict=1), "not a fitted attribute"),
        (lambda edit: edit.document["blocks"][0].update(dtype="|O"), "type"),
        (lambda edit: edit.document["blocks"][0].update(shape=[2**30, 2**30]), "size"),
        (lambda edit: edit.fields("schema")["names"].append("more"), "other columns"),
        (lambda edit: edit.fields("outputs")["members"].pop(), "2 outputs where 3"),
        (lambda edit: edit.fields("ensemble")["members"][0].update(id=99), "can be shared"),
    ],
)
def test_refusals_say_why(change, message, path):
    change(edit := Edit(fixture("boosting")))
    with pytest.raises(ek.ModelFileError, match=message):
        ek.load(edit.write(path))
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b" " * 20_000_000, "max_bytes"),
        (lambda: b"[" + b"[]," * 1_000_000 + b"[]]", "max_bytes"),
        (lambda: b'{"format":1,"plugins":{},"blocks":[],"estimator":' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
        (lambda: b"[" * 100_000, "RecursionError"),
    ],
)
def test_oversized_and_over_nested_content_is_refused(content, message, path):
    write_archive(path, [("model.json", content())])
    with pytest.raises(ek.ModelFileError, match=message):
        ek.load(path, max_bytes=50_000_000)
