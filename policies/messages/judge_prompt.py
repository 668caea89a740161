"""What a judge is told of its containers. It depends on the kind of agent."""

from policies.runs.verdicts import RESULT_FILE

SHELL = (
    "Runs a shell command in /repo, in the container that holds the candidate's tree and /task."
    " /repo is read-only, /tmp is for scratch files, and there is no network. Long output is"
    " shortened, so read large files in parts."
)
PROBE = (
    "Runs a shell command on the private network that your task speaks of, in a container that"
    " holds none of the repository's files."
)
BROWSER = (
    "Uses a real browser beside the product. `open` goes to an address on localhost; `click` and"
    " `type` take the text or label of a control, or a CSS selector; `look` only reads. Each gives"
    " the page's text, its controls and its errors, and saves a screenshot for the reviewer."
)
BROWSER_FOR_COMMAND = """
For a real browser: `/task/browser open ADDRESS`, `click CONTROL`, `type CONTROL TEXT` or `look`.
"""
PRODUCT_LOG = "/tmp/product.log"
ANSWER = "Gives your answer: the JSON object that your task describes. The last one counts."
ANSWERED = "Your answer is recorded. You may end now."

_HEADING = "\n## Where you work\n\n"
FOR_PRESET = f"""{_HEADING}\
The Foureyes tool `shell` is your only way to /repo and /task. Give your answer to the tool \
`answer`, and then end: no file or message counts as one.
"""
FOR_PRESET_WITH_NETWORK = "Only the tool `probe` reaches the network.\n"
FOR_COMMAND = f"""{_HEADING}\
The candidate's tree is in another container, which has no network. \
`/task/candidate PROGRAM ARGUMENTS` runs a program there, in /repo, and shows its output: for \
example `/task/candidate cat README.md` or `/task/candidate sh -c 'ls | wc -l'`. /repo in your own \
container holds the default branch, without the change. Never run the candidate's code there.

Write your answer to {RESULT_FILE}, then exit with code 0.
"""


def ran(code: int, output: str) -> str:
    return f"Exit code {code}. Output:\n{output}"


NEW_DEPENDENCIES = """
A person has allowed new dependencies for this work. The tests whose results you have ran with \
them. They are not installed where you run commands, so a failure to load one is no fault.
"""
