"""Changing a model file as someone who knows the format would, with its checksum repaired."""

import json
import zipfile

from ensemblekit.storage.archive import write_archive
from ensemblekit.storage.blocks import from_planes, to_planes


class Edit:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.document = json.loads(archive.read("model.json"))
            self.blocks = [
                from_planes(archive.read(f"arrays/{number}"), **block)
                for number, block in enumerate(self.document["blocks"])
            ]

    def places(self, node=None):
        """Every container in the document, with each of its keys."""
        node = self.document if node is None else node
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from self.places(node[key])

    def fields(self, record):
        """Those of the first record of this name."""
        return next(node["fields"] for node, key in self.places() if key == "name" and node[key].endswith(f":{record}"))

    def array(self, record, field):
        block, start, stop = self.fields(record)[field]["rows"]
        return self.blocks[block][start:stop]

    def write(self, path):
        arrays = [(f"arrays/{number}", to_planes(block)) for number, block in enumerate(self.blocks)]
        write_archive(path, [("model.json", json.dumps(self.document).encode()), *arrays])
        return path
