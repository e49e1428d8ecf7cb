"""scikit-learn's estimator protocol, without importing scikit-learn until it asks."""

import inspect
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from thalweg.errors import InputError

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def estimator(cls: Class) -> Class:
    """Make the annotated attributes of a class its parameters."""
    return dataclass(eq=False, repr=False)(cls)  # type: ignore[return-value]


def not_fitted(model: object) -> Exception:
    message = f"This {type(model).__name__} is not fitted yet. Call fit first."
    try:
        from sklearn.exceptions import NotFittedError
    except ImportError:
        return InputError(message)
    return NotFittedError(message)


@estimator
class Parameters:
    """Parameters that can be read, set, cloned and printed; tags that say what a model takes."""

    # Departures from scikit-learn's default tags, such as {"target_tags.multi_output": True}.
    _tags: ClassVar[dict[str, Any]] = {}
    _kind: ClassVar[str | None] = None  # scikit-learn's estimator_type

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := [name for name in params if name not in known]:
            raise InputError(
                f"Invalid parameter {unknown[0]!r} for {type(self).__name__}. "
                f"Valid parameters are: {sorted(known)}."
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        supervised = self._kind in ("regressor", "classifier")
        tags = utils.Tags(
            estimator_type=self._kind,
            target_tags=utils.TargetTags(required=supervised),
            input_tags=utils.InputTags(sparse=True),
            regressor_tags=utils.RegressorTags() if self._kind == "regressor" else None,
            classifier_tags=utils.ClassifierTags() if self._kind == "classifier" else None,
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
        )
        for path, value in self._tags.items():
            group, _, name = path.rpartition(".")
            setattr(getattr(tags, group) if group else tags, name, value)
        return tags

    def _metadata(self, method: str) -> list[str]:
        """The arguments of a method that a pipeline or a search may route to it."""
        if not hasattr(self, method):
            return []
        arguments = inspect.signature(getattr(self, method)).parameters
        return [name for name in arguments if name not in ("X", "y")]

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)  # a copy
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            for name in self._metadata(method):
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in self._metadata(method):
                raise TypeError(f"{type(self).__name__}.{method} takes no {name}.")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request  # by this name, scikit-learn's clone copies it
        return self

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._request("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._request("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        return self._request("score", aliases)
