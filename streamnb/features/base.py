"""What every type of feature supplies."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic

from streamnb.columns import Column
from streamnb.compiled.arrays import Bools, Ints
from streamnb.fields.field import Field, Table
from streamnb.model.bayes.families.family import Family
from streamnb.options import FieldName, Section

Alpha = Annotated[float, pydantic.Field(ge=1e-12, le=1e12)]
MaxValues = Annotated[int, pydantic.Field(ge=1)]
MaxTokens = Annotated[float, pydantic.Field(ge=1)]

Spelled = tuple[list[str] | None, Sequence[Any]]
"""For each term of an explanation: any suffix to the feature's name, and its value."""


class BaseFeature(Section):
    field: FieldName | None = None

    MEANING: ClassVar[set[str]] = set()
    """The options that give the counts their meaning, and so cannot change."""
    CELL: ClassVar[Literal["number", "code", "time"] | None] = None
    """How a table's cell for it may depend on the locale."""

    def definition(self) -> dict[str, Any]:
        return self.model_dump(include={"type", *self.MEANING}, exclude_none=True)

    def locate(self, folder: Path) -> None:
        """Let the paths among its options start at this folder."""

    def prepare(self) -> None:
        """Load what `column` will need, so that a fault shows at the start. Raises `Fatal`."""

    @property
    def embedded_tokens(self) -> int:
        """The most tokens of one value that go through a neural network."""
        return 0

    @property
    def learns_its_length(self) -> bool:
        """Whether its values must have the length of those that have been learned."""
        return False

    @property
    def parses_json(self) -> bool:
        """Whether `column` also takes a value as `msgspec.Raw`, and is the faster for it."""
        return False

    def sources(self, name: str) -> list[str]:
        """The fields that it is read from."""
        return [self.field or name]

    def values(self, name: str, table: Table) -> list[Any]:
        return table[self.field or name]

    @abstractmethod
    def column(self, field: Field) -> tuple[Column, Bools]:
        """The column, and which rows have the feature."""

    def without_limits(self) -> Self:
        """The feature with no limits on input, to read what was learned under other limits."""
        return self

    def column_as_format_1(self, field: Field) -> Column:
        """What a model holds of values that it learned under the first stored format."""
        return self.column_as_format_2(field)

    def column_as_format_2(self, field: Field) -> Column:
        """The same for the second."""
        return self.column(field)[0]

    @abstractmethod
    def family(self) -> Family: ...

    @abstractmethod
    def json_type(self) -> Any:
        """That of each of its fields."""

    @abstractmethod
    def spell(self, column: Any, entries: Ints, values: list[Any]) -> Spelled:
        """Entries of the column as people read them. `values` has what each one's event held."""
