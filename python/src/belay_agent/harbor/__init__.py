"""Belay as a Harbor agent: `harbor run --agent belay_agent.harbor:Belay`. It needs the `harbor` extra."""

from .agent import Belay

__all__ = ["Belay"]
