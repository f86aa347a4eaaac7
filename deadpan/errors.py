"""The type of an error decides what happens next: stop, set one comment aside, or retry."""


class DeadpanError(Exception):
    """The base of every error that deadpan raises on purpose."""


class UserError(DeadpanError):
    """Stop. The message is one line that names the cause and the fix."""


class BadComment(DeadpanError):
    """Set this one input aside, with the message as its cause, and go on."""


class Outage(DeadpanError):
    """A server is away or busy. Wait, then try the same work again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
