"""The ways in which a request can fail. Each is a `Problem`, whose message says what to do next."""

from mc3d.daemon.records.errors import Fault, Problem


class Refused(Problem):
    """An error response from the daemon. `status` is its HTTP status, and `fault` the first fault that it names."""

    def __init__(self, message: str, status: int, fault: Fault | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.fault = fault or Fault(message=message)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.status, self.fault)  # So that it can leave a worker process.


class Unreachable(Problem):
    """No daemon answered, or it stayed busy or unavailable for too long. The call is safe to make again."""


class Unconfirmed(Problem):
    """The answer to a change was lost, so the daemon may or may not have made it."""
