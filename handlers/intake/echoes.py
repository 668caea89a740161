"""Most webhooks only report what the App has just written. They are worth no job."""

from collections.abc import Mapping


def is_echo(event: str, payload: Mapping[str, object], app_id: int) -> bool:
    match event, payload:
        case "check_run", {"action": "created" | "completed", "check_run": {"app": {"id": app}}}:
            return bool(app == app_id)
        case "check_suite", {"action": "completed", "check_suite": {"app": {"id": app}}}:
            return bool(app == app_id)
        case "check_suite", {"action": "requested"}:
            return True
        case "issue_comment", {"comment": {"user": {"type": "Bot"}}}:
            return True
    return False
