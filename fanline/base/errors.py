"""Expected failures. Each has a code that clients see; anything else is a crash, INTERNAL."""

from typing import ClassVar


class FanlineError(Exception):
    """A failure whose message is safe to show to whoever caused it."""

    code: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.extensions: dict[str, object] = {"code": self.code}


class Unauthenticated(FanlineError):
    code = "UNAUTHENTICATED"


class Forbidden(FanlineError):
    code = "FORBIDDEN"


class NotFound(FanlineError):
    code = "NOT_FOUND"


class BadUserInput(FanlineError):
    code = "BAD_USER_INPUT"

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
        self.extensions["field"] = field


class Conflict(FanlineError):
    code = "CONFLICT"


class InvalidCursor(FanlineError):
    code = "INVALID_CURSOR"


class RateLimited(FanlineError):
    code = "RATE_LIMITED"

    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds
        self.extensions["retryAfterSeconds"] = retry_after_seconds


class QueryTooComplex(FanlineError):
    code = "QUERY_TOO_COMPLEX"


class SearchUnavailable(FanlineError):
    code = "SEARCH_UNAVAILABLE"


class ServiceUnavailable(FanlineError):
    code = "SERVICE_UNAVAILABLE"


class ResultUnavailable(FanlineError):
    code = "RESULT_UNAVAILABLE"

    def __init__(self) -> None:
        super().__init__(
            "The change was saved, but its result could not be loaded. Do not repeat it."
        )


class CommandFailed(FanlineError):
    """A command cannot go on. The message tells the operator why, and what to do."""
