"""`vector`: an embedding, which the event brings or a model makes of its text."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pydantic

from streamnb.columns import Vectors
from streamnb.compiled.arrays import Bools, Ints, Singles
from streamnb.embedding.model_files import find_model
from streamnb.errors import Fatal
from streamnb.features.base import BaseFeature, Spelled
from streamnb.features.readable import readable_texts
from streamnb.fields.field import Field
from streamnb.fields.json_types import Json
from streamnb.fields.vectors import MOST_DIMENSIONS, normalise, unit_vectors
from streamnb.model.bayes.families.von_mises_fisher import VonMisesFisher

if TYPE_CHECKING:
    from streamnb.embedding.embedder import Embedder

_MAX_TOKENS = 128  # small sentence encoders are trained on texts of up to this length


class VectorFeature(BaseFeature):
    type: Literal["vector"]
    dimensions: int | None = pydantic.Field(None, ge=1, le=MOST_DIMENSIONS)
    model: str | None = pydantic.Field(None, min_length=1)
    digest: str | None = pydantic.Field(None, pattern=r"^[0-9a-f]{16}$")
    """That of the model's files. It is always stored, so stored settings need no model to open."""
    max_tokens: int | None = pydantic.Field(None, ge=8, le=512)
    mail: bool = False

    @pydantic.model_validator(mode="after")
    def _options_fit(self) -> Self:
        if self.model and self.dimensions:
            raise ValueError("the model decides the dimensions, so leave them out")
        for option in "digest", "max_tokens", "mail":
            if getattr(self, option) and not self.model:
                raise ValueError(f"{option} needs model")
        return self

    @pydantic.field_serializer("digest")
    def _identity(self, digest: str | None) -> str | None:
        return digest or (self.model and find_model(self.model).digest)

    def definition(self) -> dict[str, Any]:
        """A model is known by its contents, as it can be moved and its name can be reused."""
        digest = self._identity(self.digest)
        return {"type": self.type} | ({"digest": digest} if digest else {})

    def locate(self, folder: Path) -> None:
        if self.model and (path := folder / Path(self.model).expanduser()).is_dir():
            self.model = str(path.resolve())

    def prepare(self) -> None:
        if self.model:
            self._embedder(self.model)

    @property
    def embedded_tokens(self) -> int:
        return (self.max_tokens or _MAX_TOKENS) if self.model else 0

    @property
    def learns_its_length(self) -> bool:
        return not (self.model or self.dimensions)

    @property
    def parses_json(self) -> bool:
        return not self.model

    def column(self, field: Field) -> tuple[Vectors, Bools]:
        if self.model:
            vectors = _embedded(field, self._embedder(self.model), self.mail)
        else:
            vectors = unit_vectors(field, self.dimensions)
        return Vectors(vectors), np.logical_or.reduce(vectors, axis=1, dtype=np.bool_)

    def _embedder(self, model: str) -> "Embedder":
        from streamnb.embedding.embedder import open_embedder

        files = find_model(model)
        if self.digest not in (None, files.digest):
            raise Fatal(
                f"The model {model!r} has the digest {files.digest}, but {self.digest} is "
                "expected. Its vectors would not match the learned ones. Put that model back."
            )
        return open_embedder(files, self.embedded_tokens)

    def family(self) -> VonMisesFisher:
        return VonMisesFisher(self.dimensions)

    def json_type(self) -> Any:
        if self.model:
            return str | list[str | None] | None
        least, most = self.dimensions or 1, self.dimensions or MOST_DIMENSIONS
        whole = Annotated[list[float], pydantic.Field(min_length=least, max_length=most)]
        return whole | Annotated[list[float], pydantic.Field(max_length=0)] | Json | None

    def spell(self, column: Vectors, entries: Ints, values: list[Any]) -> Spelled:
        if self.model:
            return None, readable_texts(Field("", values), self.mail)
        return None, [f"{column.values.shape[1]} numbers"] * len(entries)


def _embedded(field: Field, embedder: "Embedder", mail: bool) -> Singles:
    """A row that already has a fault is spared the work."""
    texts = [text.strip() for text in readable_texts(field, mail)]
    rows = [row for row, text in enumerate(texts) if text and row not in field.faults]
    embeddings = embedder.embed([texts[row] for row in rows]).astype(np.float64)
    vectors = np.zeros((len(texts), embedder.dimensions), np.float32)
    for row, embedding in zip(rows, embeddings, strict=True):
        normalise(embedding, vectors[row])
    return vectors
