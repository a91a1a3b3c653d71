"""Has `skillgate hook` judge tool calls. A call that cannot be judged is refused."""

from ._gate import Describe, Gate, Refused

__all__ = ["Describe", "Gate", "Refused"]
