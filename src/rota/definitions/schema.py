"""The JSON Schema of a definitions file, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from rota.definitions.loading import FOLLOWER_KEYS, SECTIONS
from rota.model.bundle import KINDS

_TEXT = {"type": "string"}
_SCALAR = ["string", "number", "boolean"]
_SHORT_FORMS = {"Lock": {"type": ["integer", "null"]}, "ForEach": {"type": ["string", "array"]}}


class _AsWritten(GenerateJsonSchema):
    """Describes the short forms too, which validators widen before pydantic sees them."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": _SCALAR}

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        full = super().function_before_schema(schema)
        name = schema["function"]["function"].__name__
        if name == "_listed":
            return {"anyOf": [full["items"], full]}
        if "json_schema_input_schema" in schema or name != "_short_form":
            return full
        owner = schema["function"]["function"].__self__.__name__
        return {"anyOf": [_SHORT_FORMS.get(owner, _TEXT), full]}

    def model_schema(self, schema: Any) -> dict[str, Any]:
        found = super().model_schema(schema)
        for option in found.get("anyOf", []):
            if "properties" in option:
                option["additionalProperties"] = found.pop("additionalProperties", False)
        return found


def json_schema() -> dict[str, Any]:
    models = [(model, "validation") for model in KINDS.values()]
    _, schema = models_json_schema(models, schema_generator=_AsWritten)  # type: ignore[arg-type]
    parts = schema["$defs"]
    own_schedule = {key: value for key, value in parts["Schedule"].items() if key != "required"}
    rules = [_TEXT, {"type": "array", "items": _TEXT}]
    del parts["Job"]["properties"]["folder"], parts["Calendar"]["properties"]["gathered"]
    del parts["Gathered"]
    parts["Job"]["properties"]["schedule"] = {"anyOf": [*rules, own_schedule]}
    parts["Job"]["properties"] |= {key: own_schedule["properties"][key] for key in FOLLOWER_KEYS}
    sections = {
        section: {
            "type": ["object", "null"],
            "additionalProperties": {"$ref": f"#/$defs/{KINDS[kind].__name__}"},
        }
        for section, kind in SECTIONS.items()
    }
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "Rota definitions",
        "type": "object",
        "properties": {
            "timezone": _TEXT,
            "source": _TEXT,
            "notify": parts["Job"]["properties"]["notify"],
            **sections,
        },
        "patternProperties": {"^x-": {}},
        "additionalProperties": False,
        "$defs": parts,
    }
