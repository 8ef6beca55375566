"""Converts a model to JSON and safetensors, and back. Loading never executes stored code."""

import json
from typing import Any

import numpy as np
from pydantic import ValidationError
from safetensors.numpy import load, save

from shiftm3.config.recipes import Recipe
from shiftm3.errors import UnsupportedFormatError
from shiftm3.model.stored_format import FORMAT_VERSION, STORED_CLASSES, StoredClass


def serialize(value: object) -> tuple[str, bytes]:
    """Return the JSON description and the arrays of a model, a component, or a tuple of them."""
    arrays: dict[str, np.ndarray] = {}

    def encode(node: Any, path: str) -> Any:
        if node is None or isinstance(node, str | int | float):
            return node
        if isinstance(node, np.ndarray):
            arrays[path] = np.ascontiguousarray(node)
            return {"array": path}
        if isinstance(node, Recipe):
            return {"recipe": node.model_dump()}
        if isinstance(node, tuple):
            return [encode(item, f"{path}.{index}") for index, item in enumerate(node)]
        stored_class = _find_class_to_write(node)
        values = {name: getattr(node, source) for name, source in stored_class.attributes.items()}
        values.update(stored_class.constants)
        fields = {name: encode(item, f"{path}.{name}") for name, item in values.items()}
        return {"part": stored_class.name, "fields": fields}

    return json.dumps(encode(value, "model")), save(arrays)


def deserialize(description: str, weights: bytes, format_version: int = FORMAT_VERSION) -> Any:
    """Invert `serialize`. Raise UnsupportedFormatError for anything from a newer release."""
    if format_version > FORMAT_VERSION:
        raise UnsupportedFormatError(
            f"The model has format version {format_version}, but this release reads up to version"
            f" {FORMAT_VERSION}. Upgrade shiftm3."
        )
    arrays = load(bytes(weights))

    def decode(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(decode, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return arrays[node["array"]]
        if "recipe" in node:
            return _decode_recipe(node["recipe"])
        stored_class, arguments = _find_class_to_read(node["part"], node["fields"]), {}
        for name in node["fields"].keys() - stored_class.constants.keys():
            value, decoder = decode(node["fields"][name]), stored_class.decoders.get(name)
            arguments[stored_class.attributes[name]] = decoder(value) if decoder else value
        return stored_class.python_class(**arguments)

    return decode(json.loads(description))


def _find_class_to_write(value: object) -> StoredClass:
    for stored_class in STORED_CLASSES:
        if type(value) is stored_class.python_class:
            return stored_class
    raise TypeError(f"{type(value)} is not declared in STORED_CLASSES.")


def _find_class_to_read(name: str, fields: dict[str, Any]) -> StoredClass:
    for stored_class in STORED_CLASSES:
        constants = stored_class.constants
        if (
            stored_class.name == name
            and fields.keys() <= {*stored_class.attributes, *constants}
            and all(fields.get(key) is None for key in constants if constants[key] is None)
        ):
            return stored_class
    raise UnsupportedFormatError(
        f"A newer release stored the model component {name} with the fields {', '.join(fields)}."
        " Upgrade shiftm3."
    )


def _decode_recipe(settings: dict[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        names = ", ".join(str(problem["loc"][0]) for problem in error.errors())
        raise UnsupportedFormatError(
            f"This release does not support the stored recipe's settings: {names}. Upgrade shiftm3."
        ) from None
