import re
import sys

import pytest

from github_app.cli.main import COMMANDS, main

AUDIT = [f"audit {name}" for name in ("key", "verify", "report", "export", "redact")]


@pytest.mark.parametrize("command", ["", *COMMANDS, *AUDIT])
def test_help_has_no_type_names_and_no_words_of_our_own(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["foureyes", *command.split(), "--help"])
    monkeypatch.setattr("github_app.logs.configure_logs", lambda level: None)

    with pytest.raises(SystemExit, match="0"):
        main()

    printed = capsys.readouterr().out
    assert f"Usage: foureyes {command}" in printed
    assert re.findall(r"<bool>|Gate \d|epoch|(?<!--)trunk|\bnode\b", printed) == []
