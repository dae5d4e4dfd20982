import re

import pytest


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_script_knows_the_flags_of_nested_commands(cli, shell):
    assert "assume-consent" in cli("completion", shell).out


def test_sourcing_the_zsh_script_registers_its_function(cli):
    script = cli("completion", "zsh").out
    (function,) = re.findall(r"(?m)^compdef (\w+) regulars$", script)
    assert f"\n{function}() {{" in script
