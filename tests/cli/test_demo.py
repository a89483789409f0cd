import re

from typer.testing import CliRunner

from ensemblekit.cli import app


def test_demo_reports_low_errors_for_four_ensembles_on_two_sets():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0, result.output
    errors = [float(error) for error in re.findall(r"([\d.]+)% │", result.stdout)]
    assert len(errors) == 8
    assert max(errors) < 10
