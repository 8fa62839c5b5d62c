"""The vectors that the TypeScript client is held to. Those for handshakes are in test_client.py."""

import copy
import functools
import json
import random
from contextlib import suppress
from typing import get_args, get_type_hints

import pytest
from support import ROOT, vectors

from belay_agent import Event, HostedSession, ProtocolError, SessionState
from belay_agent.frames import FrameReader, encode_frame
from belay_agent.reducer import events_leading_to, reduce

each_encoding = pytest.mark.parametrize("encoding", ["json", "cbor"])


def each_case(name):
    return pytest.mark.parametrize("case", vectors(name)["cases"], ids=lambda case: case["name"])


def read_all(*chunks):
    reader = FrameReader()
    return [frame for chunk in chunks for frame in reader.read(chunk)]


@each_encoding
@each_case("frames")
def test_frames(case, encoding):
    frame, expected = bytes.fromhex(case[encoding]), (encoding, case["message"])
    assert read_all(*(bytes([byte]) for byte in frame)) == [expected]
    assert read_all(frame + encode_frame(case["message"], encoding)) == [expected, expected]


@each_case("bad-frames")
def test_bad_frames(case):
    with pytest.raises(ProtocolError) as refusal:
        read_all(bytes.fromhex(case["bytes"]))
    assert refusal.value.code == case["error"]


def test_a_cbor_tag_is_refused_even_if_its_value_would_pass():
    with pytest.raises(ProtocolError, match="CBOR"):
        read_all(bytes.fromhex("00000006a16161c24101"))


@each_encoding
def test_a_damaged_frame_is_read_or_refused_and_nothing_else(encoding):
    dice = random.Random(9)
    cases = vectors("frames")["cases"]
    for _ in range(5000):
        frame = bytearray.fromhex(dice.choice(cases)[encoding])
        for _ in range(dice.randint(1, 5)):
            frame[dice.randrange(len(frame))] = dice.randrange(256)
        with suppress(ProtocolError):
            for _, message in read_all(frame):
                assert json.dumps(message, allow_nan=False).startswith("{")


@each_case("reducer")
def test_reducer(case):
    initial, events = vectors("reducer")["initial"], copy.deepcopy(case["events"])
    state = functools.reduce(reduce, events, initial)
    assert state == initial | case["changed"]
    assert (initial, events) == (vectors("reducer")["initial"], case["events"])
    assert functools.reduce(reduce, events_leading_to(state), initial) == state


def tags_of(union):
    for member in union["oneOf"]:
        yield from tags_of(member) if "oneOf" in member else [member["properties"]["type"]["const"]]


def test_the_types_keep_up_with_the_published_schema():
    schema = json.loads((ROOT / "dist/schemas/protocol.schema.json").read_text())["$defs"]
    published = set(tags_of(schema["Event"]))
    assert {name for event in get_args(Event) for name in get_args(get_type_hints(event)["type"])} == published
    assert set(get_type_hints(SessionState)) == set(schema["State"]["properties"])
    assert set(get_type_hints(HostedSession)) == set(schema["HostedSession"]["properties"])
