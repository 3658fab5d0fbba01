"""The types of feature, each whole in a file: its options, column, family and schema."""

from typing import Annotated, get_args

from pydantic import Field

from streamnb.features.binary import BinaryFeature
from streamnb.features.bits import BitsFeature
from streamnb.features.category import CategoryFeature
from streamnb.features.counts import CountsFeature
from streamnb.features.number import NumberFeature
from streamnb.features.text import TextFeature
from streamnb.features.time import TimeFeature
from streamnb.features.vector import VectorFeature

_Any = (
    BinaryFeature
    | BitsFeature
    | CategoryFeature
    | CountsFeature
    | NumberFeature
    | TextFeature
    | TimeFeature
    | VectorFeature
)
Feature = Annotated[_Any, Field(discriminator="type")]
TYPES = [get_args(kind.model_fields["type"].annotation)[0] for kind in get_args(_Any)]
