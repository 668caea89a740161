"""The JSON Schema for editors. `python -m policies.config.schema` prints it."""

import json

from policies.config.model import Policy


def schema_text() -> str:
    schema = Policy.model_json_schema()
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Foureyes policy"}
    return json.dumps(head | schema | head, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
