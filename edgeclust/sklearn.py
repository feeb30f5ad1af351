"""The library's models as scikit-learn estimators. Nothing else imports scikit-learn."""

from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

import edgeclust
from edgeclust.structures.arrays import Floats, Ints
from edgeclust.structures.tracker import NOISE

FEWEST_POINTS = 250
"""`fit` goes over a smaller set again, since a stream's first points are spent on calibration."""


class _KeywordEstimator(BaseEstimator):  # type: ignore[misc]
    """Its parameters are whatever keywords it is given, since each algorithm has its own."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """By scikit-learn's convention, every other attribute starts or ends with an underscore."""
        return {name: value for name, value in vars(self).items() if name == name.strip("_")}

    def set_params(self, **params: Any) -> Self:
        self.__dict__.update(params)
        return self


class OnlineClusterer(ClusterMixin, _KeywordEstimator):  # type: ignore[misc]
    """Takes the arguments of `edgeclust.clusterer`, and keeps that model as `model_`.

    Labels count up from 0, with -1 for noise. A cluster keeps its label through `partial_fit`.
    """

    def __init__(self, algorithm: str = "auto", **params: Any) -> None:
        self.set_params(algorithm=algorithm, **params)

    def fit(self, X: Any, y: None = None) -> Self:
        X = self._start(X)
        for _ in range(ceil(FEWEST_POINTS / len(X))):
            self.model_.learn_many(X)
        return self._label(X)

    def partial_fit(self, X: Any, y: None = None) -> Self:
        X = validate_data(self, X, reset=False) if hasattr(self, "model_") else self._start(X)
        self.model_.learn_many(X)
        return self._label(X)

    def predict(self, X: Any) -> Ints:
        check_is_fitted(self)
        return self._labels_of(self.model_.predict_many(validate_data(self, X, reset=False)))

    def _start(self, X: Any) -> Any:
        X = validate_data(self, X)
        self.model_ = edgeclust.clusterer(**self.get_params())
        self.label_of_id_ = {NOISE: NOISE}
        return X

    def _label(self, X: Floats) -> Self:
        self.model_.regroup()
        ids, labels = self.model_.predict_many(X), self.label_of_id_
        # The clusters that have points here come first, so that `labels_` skips no number.
        for cluster in (*np.unique(ids).tolist(), *(each.id for each in self.model_.clusters())):
            labels.setdefault(cluster, len(labels) - 1)
        self.labels_ = self._labels_of(ids)
        return self

    def _labels_of(self, ids: Ints) -> Ints:
        return np.array([self.label_of_id_[cluster] for cluster in ids.tolist()], np.int64)


class OnlineDetector(OutlierMixin, _KeywordEstimator):  # type: ignore[misc]
    """Takes the arguments of `edgeclust.detector`, and keeps that model as `model_`.

    Rows are a series in time. Those given to `predict` follow on from those that were fitted.
    """

    def __init__(self, source: str = "sensor", **settings: Any) -> None:
        self.set_params(source=source, **settings)

    def fit(self, X: Any, y: None = None) -> Self:
        X = self._start(X)
        self.model_.learn_many(X)
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        X = self._checked(X, reset=False) if hasattr(self, "model_") else self._start(X)
        self.model_.learn_many(X)
        return self

    def fit_predict(self, X: Any, y: None = None) -> Ints:
        """Each row is judged as it arrives, before it is learned."""
        X = self._start(X)
        scores = self.model_.score_many(X)
        self.model_.learn_many(X)
        return np.where(scores >= 1, -1, 1)

    def score_samples(self, X: Any) -> Floats:
        """The detector's score, negated: the lower, the stranger."""
        check_is_fitted(self)
        return -self.model_.score_many(self._checked(X, reset=False))

    def decision_function(self, X: Any) -> Floats:
        """Negative in trouble."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 in trouble, and otherwise 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _start(self, X: Any) -> Any:
        X = self._checked(X, reset=True)
        self.model_ = edgeclust.detector(**self.get_params())
        self.offset_ = -float(np.nextafter(1, 0))  # a score of exactly 1 is trouble too
        return X

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame stays one, since the detector reads its names and its times."""
        is_frame = hasattr(X, "columns")
        return validate_data(
            self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan"
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
