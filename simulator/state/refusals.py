"""GitHub's ways of saying no."""

from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    def __init__(
        self, status: int, message: str, headers: dict[str, str] | None = None, **details: Any
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers or {}
        self.body: Json = {
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
            **details,
        }


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(resource: str, field: str, message: str, code: str = "custom") -> Refusal:
    error = {"resource": resource, "field": field, "code": code, "message": message}
    return Refusal(422, "Validation Failed", errors=[error])
