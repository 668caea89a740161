"""An agent's steps in a few lines each, for a program that prints nothing while it works."""

from collections.abc import Iterator

from policies.text.excerpts import storable
from sandbox.gateway.wire.transcript import Exchange, TranscriptStep, steps

# The transcript has the rest. One long file must not push every step out of the live output.
SHOWN_LINES = 8
SHOWN_LINE_CHARACTERS = 300


def narrate(exchange: Exchange, *, results: bool = True) -> str:
    """What the last tools gave, and what the model does next."""
    # A request that was refused may have any shape.
    told = steps([exchange.model_copy(update={"request": {}}) if exchange.refusal else exchange])
    # A reply that calls no tool is the last word, which the program prints itself.
    goes_on = any(step.kind == "tool_call" for step in told)
    return storable(
        "".join(f"{line}\n" for step in told for line in _lines(step, results, goes_on))
    )


def _lines(step: TranscriptStep, results: bool, goes_on: bool) -> Iterator[str]:
    match step.kind:
        case "text" if goes_on and step.title == "assistant":
            heading = "The agent says:"
        case "tool_call":
            heading = f"The agent calls {' '.join(step.title.split())[:SHOWN_LINE_CHARACTERS]}:"
        case "tool_result" if results:
            heading = "It failed:" if step.title == "failed" else "It gave:"
        case "refusal":
            heading = "Foureyes refused a call to the model:"
        case "error":
            heading = "The model's provider answered with an error:"
        case _:
            return
    yield heading
    lines = step.text.strip("\n").splitlines()
    for line in lines[:SHOWN_LINES]:
        yield f"    {line[:SHOWN_LINE_CHARACTERS]}{'…' * (len(line) > SHOWN_LINE_CHARACTERS)}"
    if len(lines) > SHOWN_LINES:
        yield f"    … and {len(lines) - SHOWN_LINES:,} more, in the transcript"
