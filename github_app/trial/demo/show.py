"""Setting the stage for a story, and clearing it."""

import json
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from rich.console import Console

from github_app.trial.demo import props, stack_story, team_story
from github_app.trial.demo.narrator import Narrator
from github_app.trial.demo.project import NAME
from github_app.trial.passing_stage import passing_stage
from sandbox.engine import Engine

OPENING = (
    "GitHub is simulated here, and the agents are scripted: no model is called.\n"
    "The App, its signed webhooks, git and the containers are real."
)


def show(console: Console, *, full: bool, stay: bool) -> bool:
    """True if the story ended as it should."""
    engine = Engine()
    props.ensure_image(engine, console.print)
    console.print(OPENING)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="foureyes-demo-")))
        service = stack.enter_context(props.staging(engine)) if full else None
        networks = {team_story.NETWORK: service.network} if service else {}
        grants = json.dumps({f"acme/{NAME}": {"networks": networks}})
        # The scripted agents use next to none of their budgets, so let a team run at once.
        room = {"FOUREYES_CAPACITY_CPUS": "16", "FOUREYES_CAPACITY_MEMORY": "32GB"}
        stage = stack.enter_context(passing_stage(folder, {"FOUREYES_GRANTS": grants} | room))
        narrator = Narrator(stage, console)
        if service:
            repo = team_story.tell(stage, narrator, service.address)
        else:
            repo = stack_story.tell(stage, narrator)
        for error in stage.errors():
            narrator.expect(False, f"The App ran without error. {error.get('exception') or error}")
        ending = "The story went wrong" if narrator.faults else "The trunk is right"
        console.print(f"\n{ending}, after {narrator.seconds:.0f} s.", style="bold")
        if stay:
            console.print(f"\nThe dashboard is at {stage.app.url}/r/{repo.full_name}")
            console.print("Sign in as developer. Ctrl-C ends the demo.")
            with suppress(KeyboardInterrupt):
                signal.pause()
        return not narrator.faults
