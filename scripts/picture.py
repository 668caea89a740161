"""Draws docs/landing.png: what the App writes while an agent's pull request lands.

Usage: python -m scripts.picture. It needs an emoji font, such as fonts-noto-color-emoji.
"""

import base64
import json
from pathlib import Path

from jinja2 import Template
from markdown_it import MarkdownIt

from github_app.trial.demo.project import create_project, issue_body
from github_app.trial.demo.stack_story import SCAN, SKIP
from tests.support.browser import chromium
from tests.support.harness import running_stage

TITLE = "Skip files that are still being written"
CRITERIA = {
    "A name that ends in .part is not listed": "test_skips",
    "Other names stay in order": "test_sorts",
}
SAID = {
    "builder": {"outcome": "done", "summary": "scan() now leaves out names that end in .part."},
    "verifier": {
        "outcome": "approve",
        "reason": "One filter, and no caller relies on partial files.",
        "criteria": [
            {"number": number, "met": True, "evidence": test}
            for number, test in enumerate(CRITERIA.values(), 1)
        ],
    },
}
PAGE = """<!doctype html><meta charset="utf-8"><style>
body { font: 14px/1.45 Inter, system-ui, sans-serif; color: #1f2328; margin: 0; padding: 18px;
  display: grid; grid-template-columns: 250px 1fr 330px; gap: 16px; align-items: start }
h2 { font-size: 14px; margin: 0 0 8px; color: #59636e } h3 { font-size: 14px; margin: 10px 0 0 }
.box { border: 1px solid #d1d9e0; border-radius: 8px; padding: 4px 14px; margin-bottom: 12px }
.title { font-size: 17px; font-weight: 600 } p, ul { margin: 8px 0 } ul { padding-left: 20px }
.pill { border-radius: 12px; padding: 2px 10px; color: #fff; background: #8250df; font-size: 13px }
code { background: #eff1f3; border-radius: 4px; padding: 0 3px; font-size: 12px }
blockquote { margin: 0; padding-left: 12px; border-left: 3px solid #d1d9e0; color: #59636e }
table { border-collapse: collapse } td, th { border: 1px solid #d1d9e0; padding: 3px 10px }
small { color: #59636e } .passed { color: #1a7f37 } pre { white-space: pre-wrap; font-size: 12px }
</style>
<div><h2>A developer labels an issue</h2><div class="box"><p class="title">{{ issue.title }}</p>
<p><span class="pill" style="background:#0969da">foureyes:build</span></p>{{ md(issue.body) }}</div>
</div><div><h2>An agent's pull request proves itself</h2><div class="box">
<p class="title">{{ pull.title }} #{{ pull.number }} <span class="pill">Merged</span></p>
{{ md(pull.body) }}</div></div><div><h2>A person approves, and it lands</h2><div class="box">
{% for name, check in pull.checks|dictsort if check.conclusion == "success" %}
<p><span class="passed">✔</span> <b>{{ name }}</b><br><small>{{ check.title or "" }}</small></p>
{% endfor %}</div><div class="box"><pre>{{ message|e }}</pre></div></div>"""


def main():
    with running_stage() as stage, chromium() as browser:
        work = {path: text for path, text in SKIP.items() if not path.startswith("docs/")}
        say = "import pathlib; pathlib.Path('/out/result.json').write_text({!r})\n".format
        agents = {f"agents/{role}.py": say(json.dumps(said)) for role, said in SAID.items()}
        for path, text in work.items():
            agents["agents/builder.py"] += f"pathlib.Path({path!r}).write_text({text!r})\n"
        repo = create_project(stage.people, {}, SCAN | agents)
        criteria = "".join(f"- {criterion}\n" for criterion in CRITERIA)
        body = issue_body("The report counts half-copied uploads.", "- watcher/", "- tests/")
        issue = repo.open_issue(TITLE, f"{body}### Acceptance\n{criteria}")
        pull = issue.label("foureyes:build").pull
        pull.approve()
        assert pull.merged
        markdown = MarkdownIt().enable("table").render
        page = Template(PAGE).render(issue=issue, pull=pull, md=markdown, message=repo.log()[0])
        browser.look(1240, 100, scale=1.5)
        browser.get(f"data:text/html;base64,{base64.b64encode(page.encode()).decode()}")
        browser.look(1240, browser.execute_script("return document.body.scrollHeight"), scale=1.5)
        browser.save_screenshot(Path(__file__).parents[1] / "docs" / "landing.png")


if __name__ == "__main__":
    main()
