"""The type of an error decides what happens next: stop, set one comment aside, or retry."""


class UserError(Exception):
    """Stop. The message is one line that names the cause and the fix."""


class BadComment(Exception):
    """Set this one input aside, with the message as its cause, and go on."""


class Outage(Exception):
    """A server is away or busy. Wait, then try the same work again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
