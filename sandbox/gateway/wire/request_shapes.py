"""All that a model request may hold, by API. The names come from the providers' SDK types.

A provider that searches, fetches, runs code or reads stored data for an agent is a way out of the
sandbox. So these lists name only inline content and tools that run in the container. They also
leave out what is billed apart from the tokens of one reply: faster tiers, audio, compaction.
"""

from sandbox.gateway.wire.shapes import DATA, SCALAR, Among, Fields, Kinds, Many, Shape
from sandbox.gateway.wire.usage import Api

INLINE = Among("data:*")
TIER = Among("auto", "default", "flex", "standard_only")
DIRECT = Kinds({"direct": Fields()})
CACHE = Fields("type ttl scope")
CACHE_OPTIONS = Fields("mode ttl")
THINKING = {
    "thinking": Fields("thinking signature", cache_control=CACHE),
    "redacted_thinking": Fields("data"),
}


def _messages() -> Shape:
    source = Kinds({"base64": Fields("media_type data"), "text": Fields("media_type data")})
    cited = "cited_text document_index document_title"
    citations = {
        "char_location": Fields(f"{cited} start_char_index end_char_index"),
        "page_location": Fields(f"{cited} start_page_number end_page_number"),
        "content_block_location": Fields(f"{cited} start_block_index end_block_index"),
    }
    text = Fields("text", cache_control=CACHE, citations=Many(Kinds(citations)))
    content = {
        "text": text,
        "image": Fields(source=source, cache_control=CACHE),
        "document": Fields(
            "title context", source=source, cache_control=CACHE, citations=Fields("enabled")
        ),
        "tool_reference": Fields("tool_name", cache_control=CACHE),
    }
    named_tool = Kinds({"tool_reference": Fields("name")})
    blocks = {
        **content,
        **THINKING,
        "tool_addition": Fields(tool=named_tool, cache_control=CACHE),
        "tool_removal": Fields(tool=named_tool, cache_control=CACHE),
        "tool_use": Fields("id name", input=DATA, caller=DIRECT, cache_control=CACHE),
        "tool_result": Fields(
            "tool_use_id is_error status",
            content=Many(Kinds(content), or_text=True),
            cache_control=CACHE,
        ),
    }
    tool = Fields(
        "name description strict defer_loading eager_input_streaming max_characters",
        input_schema=DATA,
        input_examples=DATA,
        allowed_callers=Many(Among("direct")),
        cache_control=CACHE,
    )
    output = Fields(
        "effort",
        format=Fields("type", schema=DATA),
        task_budget=Fields("type total remaining"),
    )
    edits = {
        "clear_thinking_*": Fields(keep=DATA),
        "clear_tool_uses_*": Fields(
            trigger=DATA, keep=DATA, clear_at_least=DATA, clear_tool_inputs=DATA, exclude_tools=DATA
        ),
    }
    message = Fields(
        "role clear_at", content=Many(Kinds(blocks), or_text=True), output_config=output
    )
    return Fields(
        "model max_tokens stream temperature top_p top_k inference_geo",
        messages=Many(message),
        system=Many(Kinds({"text": text}), or_text=True),
        tools=Many(Kinds({"custom": tool, "bash_2*": tool, "text_editor_2*": tool}, "custom")),
        tool_choice=Fields("type name disable_parallel_tool_use"),
        thinking=Fields(
            "type budget_tokens display", block_binding=Fields("prefix_mismatch_behavior")
        ),
        context_management=Fields(edits=Many(Kinds(edits))),
        output_config=output,
        stop_sequences=Many(SCALAR),
        metadata=Fields("user_id"),
        cache_control=CACHE,
        service_tier=TIER,
    )


def _chat() -> Shape:
    parts = {
        "text": Fields("text", cache_control=CACHE, prompt_cache_breakpoint=CACHE_OPTIONS),
        "refusal": Fields("refusal"),
        "image_url": Fields(image_url=Fields("detail", url=INLINE)),
        "file": Fields(file=Fields("filename", file_data=INLINE)),
    }
    # A model's reasoning, which it needs back on the next turn: OpenRouter's, LiteLLM's, Gemini's.
    detail = Fields("id index format text summary data signature")
    kinds = ("reasoning.text", "reasoning.summary", "reasoning.encrypted")
    thoughts: dict[str, Shape] = {
        "reasoning_details": Many(Kinds(dict.fromkeys(kinds, detail))),
        "thinking_blocks": Many(Kinds(THINKING)),
        "extra_content": Fields(google=Fields("thought thought_signature")),
        "thought_signatures": Many(SCALAR),
    }
    # LiteLLM sends back what it did not recognise in a reply.
    unrecognised = Fields("refusal reasoning reasoning_content thought_signature", **thoughts)
    calls = {
        "function": Fields(
            "id index",
            function=Fields("name arguments"),
            extra_content=thoughts["extra_content"],
            provider_specific_fields=unrecognised,
        ),
        "custom": Fields("id index", custom=Fields("name input")),
    }
    tools = {
        "function": Fields(
            function=Fields("name description strict", parameters=DATA), cache_control=CACHE
        ),
        "custom": Fields(custom=Fields("name description", format=DATA)),
    }
    message = Fields(
        "role name tool_call_id refusal reasoning reasoning_content",
        content=Many(Kinds(parts), or_text=True),
        tool_calls=Many(Kinds(calls, "function")),
        annotations=Many(Kinds({})),
        provider_specific_fields=unrecognised,
        cache_control=CACHE,
        **thoughts,
    )
    some_tools = {"allowed_tools": Fields(allowed_tools=Fields("mode", tools=Many(Kinds(tools))))}
    return Fields(
        "model max_tokens max_completion_tokens stream temperature top_p seed user store"
        " frequency_penalty presence_penalty parallel_tool_calls reasoning_effort verbosity"
        " logprobs top_logprobs prompt_cache_key prompt_cache_retention safety_identifier",
        messages=Many(message),
        tools=Many(Kinds(tools)),
        tool_choice=Kinds(tools | some_tools, or_text=True),
        prompt_cache_options=CACHE_OPTIONS,
        response_format=Fields("type", json_schema=DATA),
        stream_options=Fields("include_usage include_obfuscation"),
        stop=Many(SCALAR, or_text=True),
        metadata=DATA,
        n=Among("1"),
        service_tier=TIER,
    )


def _responses() -> Shape:
    nothing = Many(Kinds({}))
    parts = {
        "input_text": Fields("text", prompt_cache_breakpoint=CACHE_OPTIONS),
        "output_text": Fields("text", annotations=nothing, logprobs=nothing),
        "refusal": Fields("refusal"),
        "input_image": Fields("detail", image_url=INLINE),
        "input_file": Fields("filename detail", file_data=INLINE),
    }
    content = Many(Kinds(parts), or_text=True)
    callers = Many(Among("direct"))
    local = Kinds({"local": Fields()})
    plain = {
        "function": Fields(
            "name description strict defer_loading",
            parameters=DATA,
            output_schema=DATA,
            allowed_callers=callers,
        ),
        "custom": Fields("name description defer_loading", format=DATA, allowed_callers=callers),
    }
    kinds = plain | {
        "namespace": Fields("name description", tools=Many(Kinds(plain))),
        "local_shell": Fields(),
        "apply_patch": Fields(),
        "shell": Fields("environment!", environment=local),
        "tool_search": Fields("description execution!", execution=Among("client"), parameters=DATA),
    }
    tools = Many(Kinds(kinds))
    call = "id call_id status name namespace"
    thoughts = Many(Kinds({"summary_text": Fields("text"), "reasoning_text": Fields("text")}))
    items = {
        # Without a role, an item with an id refers to one that the provider has stored.
        "message": Fields("id role! status phase", content=content),
        "reasoning": Fields(
            "id status encrypted_content format signature", summary=thoughts, content=thoughts
        ),
        "function_call": Fields(f"{call} arguments", caller=DIRECT),
        "function_call_output": Fields(call, output=content, caller=DIRECT),
        "custom_tool_call": Fields(f"{call} input", caller=DIRECT),
        "custom_tool_call_output": Fields(call, output=content, caller=DIRECT),
        "local_shell_call": Fields(call, action=DATA),
        "local_shell_call_output": Fields(f"{call} output"),
        "shell_call": Fields(call, action=DATA, environment=local),
        "shell_call_output": Fields(f"{call} max_output_length", output=DATA),
        "apply_patch_call": Fields(call, operation=Fields("type path diff")),
        "apply_patch_call_output": Fields(f"{call} output"),
        "additional_tools": Fields("id role", tools=tools),
        "tool_search_call": Fields(call, execution=Among("client"), arguments=DATA),
        "tool_search_output": Fields(call, execution=Among("client"), tools=tools),
    }
    return Fields(
        "model instructions max_output_tokens stream temperature top_p user store truncation"
        " parallel_tool_calls prompt_cache_key prompt_cache_retention safety_identifier"
        " max_tool_calls",
        input=Many(Kinds(items, "message"), or_text=True),
        tools=tools,
        tool_choice=Kinds(kinds | {"allowed_tools": Fields("mode", tools=tools)}, or_text=True),
        prompt_cache_options=CACHE_OPTIONS,
        reasoning=Fields("effort summary context"),
        text=Fields("verbosity", format=Fields("type name description strict", schema=DATA)),
        include=Many(Among("reasoning.encrypted_content")),
        stream_options=Fields("include_obfuscation"),
        metadata=DATA,
        client_metadata=DATA,
        background=Among("False"),
        service_tier=TIER,
    )


REQUEST_SHAPES: dict[Api, Shape] = {
    "messages": _messages(),
    "chat": _chat(),
    "responses": _responses(),
}
