import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.gateway.wire.requests import MAX_DEPTH, FieldRules, ModelRequest, RefusedCall, admit
from sandbox.gateway.wire.transcript import Exchange, History, steps
from tests.support.model_wire import request_for

URL = "https://example.invalid/x"
LINKED = {"type": "image", "source": {"type": "url", "url": URL}}
INLINE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA"}}


def judged(api, **fields):
    return admit(api, json.dumps(request_for(api, **fields)[1]).encode(), "the-model")


def user(*content):
    return [{"role": "user", "content": list(content)}]


def said(**fields):
    return [{"role": "assistant", **fields}]


def tool(kind, **more):
    return {"tools": [{"type": kind, **more}]}


REFUSED = [
    ("messages", tool("web_search_20250305"), "tools[0] of type web_search_20250305"),
    ("messages", tool("web_fetch_20250910"), "web_fetch"),
    ("messages", tool("code_execution_20250825"), "code_execution"),
    ("messages", tool("bash_code_execution"), "bash_code_execution"),
    ("messages", tool("mcp_toolset"), "mcp_toolset"),
    ("messages", tool("custom", allowed_callers=["code_execution_20250825"]), "allowed_callers"),
    ("messages", {"mcp_servers": [{"type": "url", "url": URL}]}, "mcp_servers"),
    ("messages", {"container": "c"}, "container"),
    ("messages", {"fallbacks": [{"model": "other"}]}, "fallbacks"),
    ("messages", {"speed": "fast"}, "speed"),
    ("messages", {"system": [LINKED]}, "system[0] of type image"),
    ("messages", {"messages": user(LINKED)}, "messages[0].content[0].source of type url"),
    (
        "messages",
        {"messages": user({"type": "tool_result", "content": [LINKED]})},
        "messages[0].content[0].content[0].source of type url",
    ),
    (
        "messages",
        {
            "messages": user(
                {"type": "document", "source": {"type": "content", "content": [LINKED]}}
            )
        },
        "source of type content",
    ),
    (
        "messages",
        {"messages": user({"type": "document", "source": {"type": "file", "file_id": "f"}})},
        "source of type file",
    ),
    (
        "messages",
        {"messages": user({"type": "tool_addition", "tool": {"type": "tool_definition"}})},
        "tool of type tool_definition",
    ),
    ("messages", {"max_tokens": -5}, "max_tokens must be a whole number above 0"),
    ("messages", {"max_tokens": "9"}, "max_tokens must be a whole number above 0"),
    ("chat", {"web_search_options": {}}, "web_search_options"),
    ("chat", {"plugins": [{"id": "web"}]}, "plugins"),
    ("chat", {"api_base": URL}, "api_base"),
    ("chat", {"n": 50}, "n = 50"),
    ("chat", {"service_tier": "priority"}, "service_tier = priority"),
    ("chat", {"messages": user({"type": "image_url", "image_url": {"url": URL}})}, "image_url.url"),
    ("chat", {"messages": user({"type": "image_url", "image_url": URL})}, "image_url"),
    ("chat", {"messages": user({"type": "file", "file": {"file_id": "f"}})}, "file_id"),
    ("chat", {"messages": user({"type": "file", "file": {"file_data": URL}})}, "file_data"),
    ("responses", tool("web_search_preview"), "web_search_preview"),
    ("responses", tool("mcp", server_url=URL), "of type mcp"),
    ("responses", tool("code_interpreter"), "code_interpreter"),
    ("responses", tool("file_search"), "file_search"),
    ("responses", tool("shell"), "without environment"),
    ("responses", tool("shell", environment={"type": "container_auto"}), "container_auto"),
    ("responses", tool("tool_search", execution="server"), "execution = server"),
    ("responses", tool("namespace", **tool("web_search")), "tools[0].tools[0] of type web_search"),
    ("responses", {"tool_choice": {"type": "web_search"}}, "tool_choice"),
    (
        "responses",
        {"input": [{"type": "additional_tools", **tool("namespace", **tool("mcp"))}]},
        "input[0].tools[0].tools[0] of type mcp",
    ),
    ("responses", {"input": [{"type": "tool_search_output", **tool("mcp")}]}, "of type mcp"),
    ("responses", {"input": user({"type": "input_file", "file_url": URL})}, "file_url"),
    (
        "responses",
        {
            "input": [
                {
                    "type": "function_call_output",
                    "output": [{"type": "input_image", "image_url": URL}],
                }
            ]
        },
        "input[0].output[0].image_url",
    ),
    ("responses", {"input": [{"id": "msg_1"}]}, "input[0] without role"),
    ("responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
    ("responses", {"prompt": {"id": "p"}}, "prompt"),
    ("responses", {"conversation": "c"}, "conversation"),
    ("responses", {"previous_response_id": "r"}, "previous_response_id"),
    ("responses", {"background": True}, "background"),
    ("responses", {"Tools": []}, "Tools"),
    ("responses", {"tool_choice": {"type": "allowed_tools", **tool("mcp")}}, "of type mcp"),
    ("responses", {"prompt_cache_options": {"comparison_response_id": "r"}}, "comparison"),
    ("chat", {"messages": said(reasoning_details=[{"type": "server_tool_call"}])}, "server_tool"),
    ("chat", {"messages": said(extra_content={"google": {"cached_content": "c"}})}, "cached"),
    ("chat", {"messages": said(thinking_blocks=[LINKED])}, "of type image"),
]


@pytest.mark.parametrize(("api", "fields", "named"), REFUSED)
def test_what_reaches_past_the_container_is_refused_by_name(api, fields, named):
    refusal = judged(api, **fields)

    assert refusal.status == 400
    assert named in refusal.reason


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("messages", tool("bash_20250124", name="bash")),
        ("messages", {"tools": [{"name": "get", "input_schema": {"mcp_servers": LINKED}}]}),
        ("messages", {"messages": user({"type": "tool_result", "content": [INLINE]})}),
        ("messages", {"messages": user({"type": "tool_use", "input": LINKED})}),
        ("chat", {"messages": user({"type": "image_url", "image_url": {"url": "data:,A"}})}),
        ("chat", {"messages": [{"role": "assistant", "audio": None, "annotations": []}]}),
        ("responses", tool("shell", environment={"type": "local"})),
        ("responses", tool("namespace", **tool("function", name="web_search"))),
        ("responses", {"input": f"Read {URL}"}),
    ],
)
def test_what_only_looks_like_it_is_passed_on_unchanged(api, fields):
    assert json.loads(judged(api, **fields).encoded).items() >= fields.items()


SIGNED = {"extra_content": {"google": {"thought_signature": "AA"}}}
CITED = {"type": "char_location", "cited_text": "A", "document_index": 0, "end_char_index": 1}


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"messages": said(reasoning_details=[{"type": "reasoning.text", "text": "Hm"}])}),
        ("chat", {"messages": said(thinking_blocks=[{"type": "thinking", "signature": "AA"}])}),
        ("chat", {"messages": said(tool_calls=[{"function": {"name": "f"}, **SIGNED}])}),
        ("chat", {"messages": said(provider_specific_fields={"thought_signatures": ["AA"]})}),
        ("chat", {"tool_choice": {"type": "allowed_tools", "allowed_tools": tool("function")}}),
        ("messages", {"messages": said(content=[{"type": "text", "citations": [CITED]}])}),
        ("messages", {"thinking": {"block_binding": {"prefix_mismatch_behavior": "error"}}}),
        ("messages", {"inference_geo": "us"}),
        ("responses", {"input": [{"type": "reasoning", "format": "unknown", "signature": "AA"}]}),
        ("responses", {"tool_choice": {"type": "allowed_tools", **tool("function")}}),
        ("responses", {"prompt_cache_options": {"ttl": "30m"}, "max_tool_calls": 3}),
    ],
)
def test_what_a_provider_sent_and_its_sdks_harmless_fields_are_passed_on(api, fields):
    assert json.loads(judged(api, **fields).encoded).items() >= fields.items()


def test_the_operator_allows_a_field_and_no_more():
    def judge(**fields):
        rules = FieldRules(allow=["top_k", "messages.mood", "tools"])
        return admit("chat", json.dumps(fields).encode(), "the-model", rules)

    assert judge(top_k=1, messages=said(mood="calm")).body["top_k"] == 1
    assert "messages[0].top_k" in judge(messages=said(top_k=1)).reason
    assert "of type mcp" in judge(**tool("mcp")).reason


def test_a_forced_field_replaces_the_agents_but_never_the_model():
    rules = FieldRules(force={"inference_geo": "us", "provider": {"zdr": True}, "model": "other"})

    request = admit("messages", b'{"inference_geo": "global"}', "the-model", rules)

    assert request.body == {"inference_geo": "us", "provider": {"zdr": True}, "model": "the-model"}


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b'{"tools": [{"type": "mcp"}], "tools": []}', "the same key twice"),
        (rb'{"tools": [{"type": "mcp", "\u0074ype": "function"}]}', "the same key twice"),
        (b'{"temperature": NaN}', "plain, uncompressed JSON"),
        (gzip.compress(b"{}", mtime=0), "plain, uncompressed JSON"),
        (b"", "plain, uncompressed JSON"),
        (b"[]", "a JSON object"),
        (b'{"metadata":' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}", "64 levels"),
        (b"[" * 100_000, "64 levels"),
    ],
    ids=range(8),
)
def test_doubtful_json_is_refused(raw, reason):
    assert reason in admit("responses", raw, "the-model").reason


def test_the_provider_is_told_not_to_keep_the_code():
    assert judged("responses").body["store"] is False
    assert judged("chat", store=True).body["store"] is False


@pytest.mark.parametrize(
    ("room", "thinking"),
    [(2000, {"type": "enabled", "budget_tokens": 1999}), (500, {"type": "disabled"})],
)
def test_a_lowered_limit_lowers_the_thinking_within_it(room, thinking):
    request = judged("messages", thinking={"type": "enabled", "budget_tokens": 9000})

    body = json.loads(request.held_to(room).encoded)

    assert (body["max_tokens"], body["thinking"]) == (room, thinking)


NAMES = "messages input role content type text tools output stream stream_options thinking system"
WORDS = st.sampled_from([*NAMES.split(), "user", "tool_result", "function_call_output"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["messages", "chat", "responses"]), st.dictionaries(WORDS, VALUES, max_size=2)
)
def test_any_json_is_refused_or_can_be_sent_recorded_and_shown(api, body):
    request = admit(api, json.dumps(body).encode(), "the-model")

    assert isinstance(request, RefusedCall | ModelRequest)
    if isinstance(request, ModelRequest):
        assert request.held_to(300).output_limit == 300
        news, _ = History().news(request.body)
        assert all(step.text for step in steps([Exchange(status=200, request=news, reply=body)]))
