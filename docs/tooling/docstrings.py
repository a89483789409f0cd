"""Prepares docstrings for the reference."""

import inspect
import re

import griffe

from ensemblekit.contracts import Part

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class Reference(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Markdown would read `>>>` as a quotation."""
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_function_instance(self, *, func, **_):
        for parameter in func.parameters:
            if str(parameter.annotation) == "Any":
                parameter.annotation = None

    def on_class_members(self, *, cls, **_):
        """attrs writes a part's constructor, so its defaults can't be read from the source."""
        if not (cls.docstring and cls.decorators and cls.parent.is_module):
            return
        part = griffe.dynamic_import(cls.path)
        if issubclass(part, Part):
            signature = inspect.signature(part)
            plain = [
                one.replace(annotation=one.empty) for one in signature.parameters.values()
            ]
            call = f"{cls.name}{inspect.Signature(plain)}"
            cls.docstring.value = f"```pycon\n{call}\n```\n\n{cls.docstring.value}"
