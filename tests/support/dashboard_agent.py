"""A small agent for the sandbox: it runs the commands that the model names, and prints them."""

import json
import os
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]


def ask(messages):
    body = {"model": os.environ["FOUREYES_MODEL"], "max_tokens": 1000, "tools": TOOLS}
    data = json.dumps(body | {"messages": messages}).encode()
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    return json.load(urlopen(Request(url, data, {"Content-Type": "application/json"})))["content"]


def work():
    messages = [{"role": "user", "content": Path("/task/prompt.md").read_text()}]
    while (call := (reply := ask(messages))[-1])["type"] == "tool_use":
        command = call["input"]["command"]
        print("$", command, flush=True)
        output = subprocess.getoutput(command)
        print(output, end="\n" * bool(output), flush=True)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": [result]}]


if __name__ == "__main__":
    work()
