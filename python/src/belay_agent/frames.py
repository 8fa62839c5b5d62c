"""A frame is a length, as four big-endian bytes, and then one map in that many bytes of JSON or CBOR."""

import io
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, NoReturn

import cbor2

from .errors import ProtocolError
from .types import JsonObject

Encoding = Literal["json", "cbor"]

MAX_FRAME_BYTES = 128 * 2**20
_MAX_DEPTH = 512
_MAX_INTEGER = 2**53 - 1
_HEADER_BYTES = 4


class Frame(NamedTuple):
    encoding: Encoding
    message: JsonObject


def encode_frame(message: Mapping[str, object], encoding: Encoding) -> bytes:
    """CBOR is made from the JSON too, so that both encodings carry the same values."""
    try:
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        # A lone surrogate becomes its JSON escape.
        payload = text.encode(errors="backslashreplace")
        if encoding == "cbor":
            payload = cbor2.dumps(json.loads(text, parse_int=_parse_int), canonical=True)
    except (TypeError, ValueError, cbor2.CBORError) as error:
        raise ProtocolError("invalid", f"Only JSON values can be sent: {error}.") from None
    _check_length(len(payload), MAX_FRAME_BYTES)
    return len(payload).to_bytes(_HEADER_BYTES) + payload


class FrameReader:
    """Finds the frames in a stream of bytes, however that is cut. After an error, the stream is of no more use."""

    def __init__(self, max_bytes: int = MAX_FRAME_BYTES) -> None:
        self._max_bytes = max_bytes
        self._held = bytearray()

    def read(self, chunk: bytes) -> Iterator[Frame]:
        """Yields the frames that `chunk` completes. Raises a `ProtocolError` on reaching a bad one."""
        self._held += chunk
        while len(self._held) >= _HEADER_BYTES:
            length = int.from_bytes(self._held[:_HEADER_BYTES])
            _check_length(length, self._max_bytes)
            end = _HEADER_BYTES + length
            if len(self._held) < end:
                return
            payload = bytes(self._held[_HEADER_BYTES:end])
            del self._held[:end]
            yield _decode(payload)


def _check_length(length: int, limit: int) -> None:
    if length > limit:
        raise ProtocolError("too_large", f"A frame of {length} bytes is over the limit of {limit}.")


def _decode(payload: bytes) -> Frame:
    encoding: Encoding = "json" if payload.startswith(b"{") else "cbor"
    try:
        message = json.loads(payload.decode(), parse_int=_parse_int) if encoding == "json" else _decode_cbor(payload)
        if not isinstance(message, dict):
            raise ValueError("it holds something else")
        _check_json(message, _MAX_DEPTH)
    except (ValueError, RecursionError, cbor2.CBORError) as error:
        raise ProtocolError("bad_frame", f"A frame must hold one JSON object or one CBOR map: {error}.") from None
    return Frame(encoding, message)


def _parse_int(digits: str) -> int | float:
    """The protocol's numbers are doubles."""
    return int(digits) if abs(float(digits)) <= _MAX_INTEGER else float(digits)


def _refuse_tag() -> NoReturn:
    raise ValueError("it has a tag")


def _decode_cbor(payload: bytes) -> Any:
    stream = io.BytesIO(payload)
    value = cbor2.load(
        stream, max_depth=_MAX_DEPTH + 1, allow_duplicate_keys=False, semantic_decoders=defaultdict(_refuse_tag)
    )
    if stream.read(1):
        raise ValueError("more bytes follow it")
    return value


def _check_json(value: object, depth_left: int) -> None:
    match value:
        case None | str():
            return
        case int() if abs(value) <= _MAX_INTEGER:
            return
        case float() if math.isfinite(value):
            return
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = list(value.values())
    if not isinstance(value, list):
        raise ValueError("it has a value that JSON does not")
    if depth_left == 0:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    for item in value:
        _check_json(item, depth_left - 1)
