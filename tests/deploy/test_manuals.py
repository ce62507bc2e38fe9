import re
import shlex

import pytest
import typer

from mc3d.cli.main import app

from fleet import DEPLOY

# In backticks, at the start of a line in a block, or after what runs it as the service.
COMMAND = r"(?:`|^|-- |-u mc3d |exec mc3d )mc3d ([a-z][^`#\n]*)"


@pytest.mark.parametrize("page", ["dashboard", "kubernetes", "runbook", "systemd"])
def test_a_page_names_only_commands_and_options_that_exist(page):
    code = re.findall(r"```.*?```|`[^`]+`", (DEPLOY.parent / f"docs/{page}.md").read_text(), re.DOTALL)
    lines = re.findall(COMMAND, "\n".join(code), re.MULTILINE)
    assert lines
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line
