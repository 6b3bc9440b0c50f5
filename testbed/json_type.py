"""The type of a JSON object, for annotations."""

from typing import Any

Json = dict[str, Any]
