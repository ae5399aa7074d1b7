"""Array types. As fields of a record, the `*Field` types also check the element type."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import PlainValidator

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def _holding(dtype: DTypeLike) -> Callable[[object], NDArray[Any]]:
    def check(value: object) -> NDArray[Any]:
        if not isinstance(value, np.ndarray) or value.dtype != dtype:
            raise ValueError(f"expected an array of {np.dtype(dtype).name}")
        return np.ascontiguousarray(value)

    return check


FloatsField = Annotated[Floats, PlainValidator(_holding(np.float64))]
SinglesField = Annotated[Singles, PlainValidator(_holding(np.float32))]
IntegersField = Annotated[Integers, PlainValidator(_holding(np.int64))]
ShortsField = Annotated[NDArray[np.int16], PlainValidator(_holding(np.int16))]
BitsField = Annotated[NDArray[np.uint32], PlainValidator(_holding(np.uint32))]
BytesField = Annotated[Bytes, PlainValidator(_holding(np.uint8))]
FlagsField = Annotated[Flags, PlainValidator(_holding(np.bool_))]
