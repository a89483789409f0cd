"""What the build adds to the pages: figures, formulas, and a folder of its own for each page's code."""

import io
import logging
import os
import re
import warnings
from contextlib import ExitStack, chdir
from tempfile import TemporaryDirectory
from unittest.mock import patch

import markdown_exec
import matplotlib
from math_core import LatexToMathML
from matplotlib import pyplot

log = logging.getLogger("mkdocs.hooks")
running_page = ExitStack()

FILE_BLOCK = re.compile(r'^```python title="(.+?)"\n(.*?)^```$', re.MULTILINE | re.DOTALL)
STYLE = {
    # Two figures fit side by side, and one fits a phone. The colours have enough contrast on white and on slate.
    "figure.figsize": (4.2, 3.1),
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": matplotlib.cycler(
        color=["#2f93d8", "#e8801a", "#2aa876", "#d65fb0", "#9a86e8", "#a09a2c"]
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.edgecolor": "none",
    "savefig.transparent": True,
    "savefig.dpi": 144,
}
THEME_COLOURS = {
    "#000000": "currentColor",
    "#333333": "currentColor",
    "#ffffff": "var(--md-default-bg-color)",
}


def on_config(config):
    pyplot.switch_backend("agg")
    fences = config.mdx_configs["pymdownx.superfences"]["custom_fences"]
    next(fence for fence in fences if fence["name"] == "python")["format"] = (
        run_and_show_figures
    )
    fences.append({"name": "math", "class": "math", "format": as_mathml})


def on_page_markdown(markdown, page, **_):
    """A block with a file name as its title is written to that file, for the page's commands to run."""
    if re.search(r"^```python$", markdown, re.MULTILINE):
        log.warning(f'{page.file.src_uri} has a Python block without exec="on".')
    running_page.enter_context(chdir(running_page.enter_context(TemporaryDirectory())))
    running_page.enter_context(patch.dict(os.environ))
    running_page.enter_context(matplotlib.rc_context(STYLE))
    write = '{0}\n\n```python exec="on"\nimport pathlib\npathlib.Path({1!r}).write_text({2!r}, "utf-8")\n```'
    return FILE_BLOCK.sub(lambda block: write.format(block[0], *block.groups()), markdown)


def on_page_content(html, **_):
    running_page.close()


def on_build_error(error):
    running_page.close()


def run_and_show_figures(source, *arguments, **options):
    """As in a notebook, the figures that a block leaves open follow it. A warning fails the strict build."""
    with warnings.catch_warnings(record=True) as caught:
        html = str(markdown_exec.formatter(source, *arguments, **options))
        figures = "".join(as_svg(pyplot.figure(number)) for number in pyplot.get_fignums())
    pyplot.close("all")
    for warning in caught:
        if not issubclass(
            warning.category, DeprecationWarning | PendingDeprecationWarning | ResourceWarning
        ):
            log.warning(f"{warning.category.__name__}: {warning.message}\n\n{source}")
    return html + (f'<div class="figures">{figures}</div>' if figures else "")


def as_svg(figure):
    figure.savefig(
        file := io.StringIO(),
        format="svg",
        metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    )
    svg = re.sub(
        r"\A.*?(?=<svg)|<style.*?</style>|<!--.*?-->", "", file.getvalue(), flags=re.DOTALL
    )
    for colour, themed in THEME_COLOURS.items():
        svg = svg.replace(colour, themed)
    return svg.replace(
        "<svg", '<svg role="img" aria-label="The figure that the code above draws"', 1
    )


def as_mathml(source, *_, **__):
    """MathML doesn't wrap, so formulas that stand side by side are set apart."""
    formulas = LatexToMathML().convert_all([(one, True) for one in source.split(r"\qquad")])
    return f'<div class="formula">{"".join(formulas)}</div>'
