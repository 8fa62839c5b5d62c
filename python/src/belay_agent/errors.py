class BelayError(Exception):
    """An expected failure. The message names the cause and the next step."""


class ProtocolError(BelayError):
    """A failure with one of the protocol's codes, such as "unauthorized", "locked" or "refused"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
