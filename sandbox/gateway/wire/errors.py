"""A provider's error: what it says, and who must act on it."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

# The request was at fault. Any other error is the provider's, or that of the operator's account.
AGENT_STATUSES = {400, 413, 422}
TRANSIENT_STATUSES = {408, 409, 429}
# The same, inside a stream that began with 200.
AGENT_ERRORS = {"invalid_request_error", "request_too_large", "context_length_exceeded"}
AGENT_ERRORS |= {"invalid_prompt", "invalid_image", "content_filter", "exceed_context_size_error"}
# llama.cpp answers 500 to these, though the same request will never pass.
AGENT_MESSAGES = re.compile("^image input is not supported|^Failed to parse tool call arguments")
ACCOUNT_ERRORS = {"model_not_found", "insufficient_quota", "billing_error", "budget_exceeded"}
# Anthropic and LiteLLM answer 400 to these, with no code of their own.
ACCOUNT_MESSAGES = re.compile(
    "^Your credit balance|^You have reached your specified"
    "|Invalid model name passed in|Budget has been exceeded"
)


def blame(
    status: int, document: Mapping[str, Any]
) -> Literal["agent", "transient", "lasting"] | None:
    """Who must act on an error: the agent, nobody if it passes, or the operator if it lasts."""
    error = _error(document)
    codes = {str(error.get("type")), str(error.get("code"))}
    if codes & ACCOUNT_ERRORS or ACCOUNT_MESSAGES.search(error_message(document)):
        return "lasting"
    if AGENT_MESSAGES.search(error_message(document)):
        return "agent"
    if status == 200:
        agents = codes & {*AGENT_ERRORS, *map(str, AGENT_STATUSES)}
        return "agent" if agents else "transient" if error else None
    if status in AGENT_STATUSES:
        return "agent"
    return "transient" if status in TRANSIENT_STATUSES or status >= 500 else "lasting"


def refused_betas(document: Mapping[str, Any], sent: Collection[str]) -> set[str]:
    """Clouds get Anthropic's beta features late. Vertex names those it lacks; Bedrock does not."""
    said = error_message(document)
    if "`anthropic-beta` header" in said:
        return {name for name in sent if f"`{name}`" in said}
    return set(sent) if "invalid beta flag" in said else set()


def error_message(document: Mapping[str, Any]) -> str:
    return str(_error(document).get("message", ""))


def _error(document: Mapping[str, Any]) -> Mapping[str, Any]:
    error = document.get("error") or {}
    return error if isinstance(error, dict) else {"message": error}
