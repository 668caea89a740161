"""All that a preset can do as a judge."""

from pydantic import BaseModel, ConfigDict, Field

from policies.messages import judge_prompt
from policies.runs.requests import RunRequest
from sandbox.browser import Action
from sandbox.gateway.tools import Tool, Toolbox

_NO_NUL = r"^[^\x00]*$"


class Command(BaseModel):
    command: str = Field(max_length=30_000, pattern=_NO_NUL)  # it must fit in an argument
    seconds: int = Field(120, gt=0, description="The command is stopped after this long.")


class Shell(Command): ...


class Probe(Command): ...


class Browse(BaseModel):
    action: Action
    target: str = Field("", max_length=2000, description="An address, a control's text, or CSS.")
    text: str = Field("", max_length=5000, description="What to type. \\n presses Enter.")


class _Answer(BaseModel):
    model_config = ConfigDict(extra="allow")

    outcome: str
    reason: str


class _Criterion(BaseModel):
    number: int
    met: bool
    evidence: str


class _Verdict(_Answer):
    criteria: list[_Criterion] = []
    context: str = ""


class _Trace(_Answer):
    paths: list[str] = []
    breaks_contract: bool = False


class _LineComment(BaseModel):
    path: str
    line: int
    text: str


class _Review(_Answer):
    comments: list[_LineComment] = []


_ANSWERS: dict[str, type[BaseModel]] = {"tracer": _Trace, "reviewer": _Review, "answerer": _Answer}


def toolbox(request: RunRequest) -> Toolbox:
    answer = _ANSWERS.get(request.role, _Verdict)
    tools = [Tool("shell", judge_prompt.SHELL, Shell), Tool("answer", judge_prompt.ANSWER, answer)]
    tools += [Tool("probe", judge_prompt.PROBE, Probe)] * bool(request.network)
    tools += [Tool("browser", judge_prompt.BROWSER, Browse)] * (request.role == "tester")
    return Toolbox(tools)
