"""The product as a Tester finds it: started in the candidate's container, with a browser."""

import base64
import hashlib
import shlex

from handlers.run.context import RunSession, shortened
from handlers.run.judge_tools import Browse
from policies.messages.judge_prompt import PRODUCT_LOG
from policies.runs.requests import Screenshot
from policies.text.excerpts import storable
from sandbox.browser import Browser, BrowserError
from sandbox.workspace import Workspace

MAX_SCREENSHOTS = 20
MAX_NAME_CHARACTERS = 200


class Product:
    def __init__(self, session: RunSession, workspace: Workspace) -> None:
        self._session, self._workspace = session, workspace
        self._browser: Browser | None = None
        tester = session.context.policy.tester
        if tester and tester.start:
            line = f"/bin/sh -c {shlex.quote(tester.start)} </dev/null >{PRODUCT_LOG} 2>&1 &"
            session.step("start", tester.start, lambda output: workspace.run(line, {}, output))

    def browse(self, call: Browse) -> tuple[int, str]:
        self._browser = self._browser or Browser(self._workspace)
        name = storable(f"{call.action} {call.target}".strip()[:MAX_NAME_CHARACTERS])
        try:
            code, seen = 0, self._browser.act(call.action, call.target, call.text)
        except BrowserError as error:
            code, seen = 1, str(error)
        seen, watcher = storable(shortened(seen)) + "\n", self._session.context.watcher
        watcher.printed(f"browser: {name}\n")
        watcher.record("run_output", {"stage": "browser", "command": name, "output": seen})
        self._keep(name, self._browser)
        return code, seen

    def _keep(self, name: str, browser: Browser) -> None:
        taken = self._session.screenshots
        if len(taken) < MAX_SCREENSHOTS and (picture := browser.picture()):
            taken.append(Screenshot(name=name, sha256=hashlib.sha256(picture).hexdigest()))
            data = {**taken[-1].model_dump(), "png": base64.b64encode(picture).decode()}
            self._session.context.watcher.record("screenshot", data)
