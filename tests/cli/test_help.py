import re

import pytest

from askance.cli import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_no_python_types(command, name):
    told = command(name, "--help").out
    assert re.search(rf"Examples?:\s+askance {name}", told)
    assert not re.search(r"<[a-z]", told)
