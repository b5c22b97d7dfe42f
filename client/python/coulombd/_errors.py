"""The library's statuses as exceptions."""


class Error(Exception):
    """A call has failed. status is the cause as one word, such as "timeout"."""

    status = "unknown"


class InvalidError(Error, ValueError):
    """The input is wrong."""

    status = "invalid"


class UnsupportedError(Error, ValueError):
    """An unknown value, version or combination."""

    status = "unsupported"


class LimitError(Error, ValueError):
    """The input is past a documented limit, or past one of the daemon's."""

    status = "limit"


class ToleranceError(Error, ValueError):
    """The tolerance cannot be reached."""

    status = "tolerance"


class NoServerError(Error, ConnectionError):
    """No daemon answers at the endpoint."""

    status = "no-server"


class DisconnectedError(Error, ConnectionError):
    """The daemon has gone, and the call is not repeated."""

    status = "disconnected"


class DeniedError(Error, PermissionError):
    """The daemon does not admit this user or key."""

    status = "denied"


class TimedOutError(Error, TimeoutError):
    """The call has taken longer than its connection's timeout."""

    status = "timeout"


class OutOfMemoryError(Error, MemoryError):
    """The host's or the device's memory is full."""

    status = "memory"


class DeviceError(Error, RuntimeError):
    """The back end is missing or has failed."""

    status = "device"


class StateError(Error, RuntimeError):
    """A call out of order, after close(), or from a forked process."""

    status = "state"


class MemberError(Error, RuntimeError):
    """A member of the system is late, out of step or gone."""

    status = "member"


class SolverError(Error, RuntimeError):
    """The charges or dipoles have no minimum, or did not reach it."""

    status = "solver"


# Tracebacks and pickles then use the public names.
for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "coulombd"

_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def error_for(status: str, message: str) -> Error:
    error = _BY_STATUS.get(status, Error)(message)
    error.status = status
    return error
