"""A client for `belay serve`. The Harbor adapter is in `belay_agent.harbor`."""

from .client import Client, connect
from .errors import BelayError, ProtocolError
from .events import Event
from .session import Events, Session
from .types import HostedSession, Message, Outcome, Question, SessionState

__all__ = [
    "BelayError",
    "Client",
    "Event",
    "Events",
    "HostedSession",
    "Message",
    "Outcome",
    "ProtocolError",
    "Question",
    "Session",
    "SessionState",
    "connect",
]
