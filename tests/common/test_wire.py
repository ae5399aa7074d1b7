import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardlink_common.errors import ProtocolError
from wardlink_common.models.base import Parametric
from wardlink_common.models.linear import Linear
from wardlink_common.protocol.wire import MissingPartError, pack, unpack
from wardlink_common.records import Record

MODEL = Parametric(form=Linear(columns=2), weights=np.array([1, 2, 3], "f4"))


def test_a_record_survives_the_wire():
    copy = unpack(pack(MODEL))
    assert copy.digest == MODEL.digest and copy.weights.tolist() == [1, 2, 3]
    assert MODEL.replace(weights=np.array([1, 2, 4], "f4")).digest != MODEL.digest


def test_a_part_that_the_reader_holds_is_only_named():
    held = {}
    unpack(pack(MODEL), held)
    short = pack(MODEL, held.__contains__)
    assert len(short) < len(pack(MODEL)) and unpack(short, held).digest == MODEL.digest
    with pytest.raises(MissingPartError):
        unpack(short)


@settings(max_examples=300)
@given(st.integers(0, len(pack(MODEL)) - 1), st.binary(max_size=3))
def test_a_damaged_message_is_a_valid_record_or_a_protocol_error(position, junk):
    message = pack(MODEL)
    try:
        assert isinstance(unpack(message[:position] + junk + message[position + 1 :]), Record)
    except ProtocolError as error:
        assert "malformed" in str(error) or "missing" in str(error)
