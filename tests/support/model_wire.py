"""One turn of a model as each API spells it: the whole reply, and the same as a stream."""

import json


def sse(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def toolbox_call(asked, tool, arguments):
    """A judge's call of one of the App's tools, as its program spells it."""
    call_id, name = f"call_{len(asked.results)}", f"mcp__foureyes__{tool}"
    for spelled in (f"foureyes-{tool}", f"foureyes_{tool}"):  # by Copilot CLI, by OpenCode
        if spelled in asked.tools:
            return call_id, spelled, arguments
    if asked.by_mini:
        line = arguments["command"] if tool == "shell" else f"{tool} {json.dumps(arguments)}"
        return call_id, "bash", {"command": line}
    if "exec" in asked.tools:
        return call_id, "exec", f"text(await tools.{name}({json.dumps(arguments)}))"
    return call_id, name if asked.api == "messages" else f"mcp__foureyes.{tool}", arguments


def shell_call(asked, command):
    """The id, tool name and arguments. Arguments that are text are for a custom tool."""
    call_id = f"call_{len(asked.results)}"
    if "mcp__foureyes" in asked.text or {"foureyes-shell", "foureyes_shell"} & {*asked.tools}:
        return toolbox_call(asked, "shell", {"command": command})
    if "exec_command" in asked.tools:
        return call_id, "exec_command", {"cmd": command, "yield_time_ms": 30_000}
    if "exec" in asked.tools:  # Codex's newer models call its tools from JavaScript
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        return call_id, "exec", f"text(await tools.exec_command({arguments}))"
    if "read_bash" in asked.tools:
        return call_id, "bash", {"command": command, "description": "A step"}
    return call_id, "Bash" if "Bash" in asked.tools else "bash", {"command": command}


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def messages(asked, text, call, usage):
    blocks = [{"type": "text", "text": text}]
    if asked.body.get("thinking"):
        blocks.insert(0, {"type": "thinking", "thinking": "", "signature": "sealed"})
    if call:
        named = {"type": "tool_use", "id": call[0], "name": call[1], "caller": {"type": "direct"}}
        blocks.append(named | {"input": call[2]})
    head = {
        "id": f"msg_{len(asked.results)}",
        "type": "message",
        "role": "assistant",
        "model": asked.body.get("model"),  # Vertex has it in the path
    }
    end = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens")
    counts = dict(zip(names, usage or (0, 0, 0), strict=True))
    first = counts | {"output_tokens": min(1, counts["output_tokens"])}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": first}}]
    events.append({"type": "ping"})
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": half} for half in halves(text)]
        elif block["type"] == "thinking":
            empty, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": "sealed"}]
        else:
            empty, pieces = {"input": {}}, halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in pieces]
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": end, "usage": counts}, {"type": "message_stop"}]
    return head | end | {"content": blocks, "usage": counts}, events


def chat(asked, text, call, usage):
    head = {"id": "chatcmpl-1", "created": 1, "model": asked.body["model"]}
    message = {"role": "assistant", "content": text, "refusal": None, "annotations": []}
    deltas = [{"role": "assistant", "content": half} for half in halves(text)]
    if call:
        arguments, named = json.dumps(call[2]), {"id": call[0], "type": "function"}
        message["tool_calls"] = [named | {"function": {"name": call[1], "arguments": arguments}}]
        pieces = [named | {"function": {"name": call[1], "arguments": ""}}]
        pieces += [{"function": {"arguments": half}} for half in halves(arguments)]
        deltas += [{"tool_calls": [piece | {"index": 0}]} for piece in pieces]
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append(chunk | {"choices": [end | {"delta": {}}]})
    counted = _openai_usage(usage, "prompt_tokens", "completion_tokens")
    if (asked.body.get("stream_options") or {}).get("include_usage"):
        events.append(chunk | {"choices": []} | counted)
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}]}
    return whole | counted, [*events, "[DONE]"]


def responses(asked, text, call, usage):
    turn = len(asked.results)
    said = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    items = [
        {"type": "reasoning", "id": f"rs_{turn}", "summary": [], "encrypted_content": "sealed"},
        {"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": [said]},
    ]
    if call:
        namespace, _, name = call[1].rpartition(".")
        named = {"id": f"fc_{turn}", "call_id": call[0], "name": name, "status": "completed"}
        named |= {"namespace": namespace} if namespace else {}
        if isinstance(call[2], str):
            items.append(named | {"type": "custom_tool_call", "input": call[2]})
        else:
            items.append(named | {"type": "function_call", "arguments": json.dumps(call[2])})
    head = {"id": f"resp_{turn}", "object": "response", "created_at": 1}
    head["model"] = asked.body["model"]
    whole = head | {"status": "completed", "output": items, "error": None}
    whole |= _openai_usage(usage, "input_tokens", "output_tokens")
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index}
        begun = item | {"content": []} if item["type"] == "message" else item
        events.append({"type": "response.output_item.added", "item": begun} | at)
        if item["type"] == "message":
            delta = {"type": "response.output_text.delta", "item_id": item["id"]} | at
            events += [delta | {"delta": half} for half in halves(text)]
        events.append({"type": "response.output_item.done", "item": item} | at)
    return whole, [*events, {"type": "response.completed", "response": whole}]


def _openai_usage(usage, sent, written):
    if usage is None:
        return {}
    fresh, output, cached = usage
    counts = {sent: fresh + cached, written: output, "total_tokens": sum(usage)}
    return {"usage": counts | {f"{sent}_details": {"cached_tokens": cached}}}


def request_for(api, **fields):
    """The path and body of a small, allowed request."""
    said = [{"role": "user", "content": "Hello"}]
    path, body = {
        "messages": ("/v1/messages", {"messages": said, "max_tokens": 1000}),
        "chat": ("/v1/chat/completions", {"messages": said}),
        "responses": ("/v1/responses", {"input": said}),
    }[api]
    return path, {"model": "the-model"} | body | fields
