"""The classifier for scikit-learn."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np

try:
    from scipy.sparse import csr_array
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import (
        _check_sample_weight,
        check_consistent_length,
        check_is_fitted,
        check_non_negative,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    error.add_note('In your clone of streamnb, run: pip install ".[sklearn]"')
    raise

from streamnb.classifier.classifier import Event, Section
from streamnb.classifier.frames import as_frame, require_columns, tuples_of
from streamnb.classifier.supervised import COUNTS, VECTOR, Supervised
from streamnb.compiled.arrays import Floats
from streamnb.errors import BadEvent

_TYPES = {
    nw.Boolean: "binary",
    nw.String: "text",
    nw.Categorical: "category",
    nw.Enum: "category",
    nw.Datetime: "time",
    nw.Date: "time",
    nw.Duration: "number",
    nw.List: "counts",
}


class StreamNB(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """streamnb's classifier in scikit-learn's terms.

    Args:
        features: The config file's `[features]` table, where an array's columns are x0, x1 and so
            on; or "counts" for a matrix of counts, such as `CountVectorizer` gives; or "vector"
            for a matrix of embeddings. By default a frame's columns are read by their dtypes, and
            an array's as numbers.
        model: The config file's `[model]` table.
        time: The column that holds each row's time, for a half-life that is a duration.
    """

    def __init__(
        self,
        features: Mapping[str, Any] | Literal["counts", "vector"] | None = None,
        *,
        model: Section = None,
        time: str | None = None,
    ) -> None:
        self.features, self.model, self.time = features, model, time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start anew, and learn the rows in a seeded random order."""
        return self._learn(X, y, sample_weight, None, anew=True, shuffle=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, in order. A class may first appear at any call, listed or not."""
        anew = not hasattr(self, "classifier_")
        return self._learn(X, y, sample_weight, classes, anew, shuffle=False)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) A column for each of `classes_`."""
        check_is_fitted(self, "classifier_")
        with _as_value_errors():
            events = self._events(self._checked(X, anew=False), self.classifier_)
            distributions = self.classifier_.distributions(events)
        never = np.zeros(len(events))
        return np.column_stack([distributions.get(each, never) for each in self.classes_.tolist()])

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classifier_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        counts = self.features == COUNTS
        tags.input_tags.sparse = tags.input_tags.positive_only = counts
        tags.input_tags.allow_nan = not isinstance(self.features, str)
        tags.classifier_tags.poor_score = counts  # on blobs, as MultinomialNB
        return tags

    def _learn(self, X: Any, y: Any, weights: Any, classes: Any, anew: bool, shuffle: bool) -> Self:
        X = self._checked(X, anew)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y)
        weights = _check_sample_weight(weights, y, dtype=np.float64, ensure_non_negative=True)
        known = [] if anew else [self.classes_]
        labels = unique_labels(y, *known, *([] if classes is None else [classes]))
        classifier = Supervised(self._table(X), self.model, self.time) if anew else self.classifier_
        with _as_value_errors():
            events = self._events(X, classifier)
            examples = map(classifier.example, events, y.tolist(), weights.tolist())
            classifier.learn(examples, shuffle=shuffle)
        self.classifier_: Supervised = classifier
        self.classes_: Any = labels.astype(object) if y.dtype == object else labels
        return self

    def _checked(self, X: Any, anew: bool) -> Any:
        """A frame, a matrix of counts, or a dense array."""
        if self.features == VECTOR:
            return validate_data(self, X, reset=anew, dtype=np.float64)
        if isinstance(self.features, str):
            X = validate_data(self, X, reset=anew, accept_sparse="csr")
            check_non_negative(X, "StreamNB")
            return X
        if (frame := as_frame(X)) is not None:
            validate_data(self, frame.to_native(), reset=anew, skip_check_array=True)
            return frame
        dtype = "numeric" if self.features is None else object
        return validate_data(self, X, reset=anew, dtype=dtype, ensure_all_finite="allow-nan")

    def _table(self, X: Any) -> Mapping[str, Any]:
        if isinstance(self.features, str):
            return {self.features: self.features}
        if self.features is not None:
            return self.features
        if not isinstance(X, nw.DataFrame):
            return dict.fromkeys(self._columns(), "number")
        dtypes = zip(self._columns(), X.schema.dtypes(), strict=True)
        return {name: _type_of(name, dtype) for name, dtype in dtypes if name != self.time}

    def _columns(self) -> list[str]:
        numbered = (f"x{number}" for number in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _events(self, X: Any, classifier: Supervised) -> list[Event]:
        if self.features == VECTOR:
            return [{VECTOR: row} for row in X]
        if isinstance(self.features, str):
            return [{COUNTS: bag} for bag in _bags(csr_array(X))]
        names = self._columns()
        rows = tuples_of(X) if isinstance(X, nw.DataFrame) else X.tolist()
        require_columns(names, classifier.feature_fields)
        return [dict(zip(names, row, strict=True)) for row in rows]


def _type_of(name: str, dtype: Any) -> str:
    if dtype.is_numeric():
        return "number"
    if isinstance(dtype, nw.List | nw.Array) and dtype.inner.is_float():
        return VECTOR
    if dtype.base_type() not in _TYPES:
        raise ValueError(f"Column {name!r} holds {dtype}. Give each column's type in `features`.")
    return _TYPES[dtype.base_type()]


def _bags(matrix: Any) -> Iterator[dict[int, float]]:
    matrix = matrix.copy()
    matrix.sum_duplicates()
    columns, counts = matrix.indices.tolist(), matrix.data.astype(np.float64).tolist()
    for start, stop in pairwise(matrix.indptr.tolist()):
        yield dict(zip(columns[start:stop], counts[start:stop], strict=True))


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except BadEvent as error:
        raise ValueError(error.message) from None
