from sandbox.gateway.wire.transcript import Exchange
from sandbox.presets.live_output import LiveOutput

SAYS = {"type": "text", "text": "I will look."}
CALLS = {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}


def turn(*reply, result=None):
    asked = [{"type": "tool_result", "content": result}] if result else "The prompt."
    request = {"messages": [{"role": "user", "content": asked}]}
    return Exchange(status=200, request=request, reply={"content": list(reply)})


def shown(*events, preset="claude-code"):
    live = LiveOutput()
    for event in events:
        if isinstance(event, str):
            live.printed(event)
        else:
            live.exchanged(event, preset)
    return live.text


def test_a_silent_programs_steps_are_told_once_each():
    last = turn({"type": "text", "text": "Done."}, result="a.py")

    assert shown("set up", turn(SAYS, CALLS), last, "Done.\n").splitlines() == [
        "set up",
        "The agent says:",
        "    I will look.",
        "The agent calls Bash:",
        "    command: ls",
        "It gave:",
        "    a.py",
        "Done.",
    ]


def test_what_is_printed_anyway_is_not_told_again():
    assert shown(turn(CALLS), "ls\n", preset="codex") == "ls\n"
    assert shown(turn(CALLS), "ls\n", preset=None) == "ls\n"
    assert shown(turn(CALLS), "a.py\n", turn(result="a.py")).count("a.py") == 1


def test_a_long_or_binary_result_is_cut_and_can_be_stored():
    lines = shown(turn(result="\0" * 5000 + "\nx" * 100)).splitlines()

    assert lines[1] == f"    {'?' * 300}…"
    assert lines[9:] == ["    … and 93 more, in the transcript"]


def test_a_refusal_is_told_whatever_was_asked():
    refused = Exchange(status=400, request={"messages": 1}, refusal="Not a list.")

    assert shown(refused) == "Foureyes refused a call to the model:\n    Not a list.\n"
