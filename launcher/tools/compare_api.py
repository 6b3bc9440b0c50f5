"""Compares two rustdoc JSON files of one crate, and fails if the second breaks the first's public API.

Usage: compare_api.py RELEASED.json CURRENT.json

Each public item becomes a set of facts: its path with its signature or type, and the traits that it implements, auto
traits included. Every released fact must still hold, and every new type must be `#[non_exhaustive]`.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = Any

# Auto traits that stable Rust cannot name, so no caller depends on them.
UNSTABLE_TRAITS = {"Freeze", "UnsafeUnpin"}


class Api:
    """The public API in one rustdoc JSON file."""

    def __init__(self, file: str) -> None:
        self.doc = json.loads(Path(file).read_text())
        self.items: dict[str, Json] = {}
        self.collect(self.item(self.doc["root"]), "crate")
        # If an item has several public paths, the first in order of name stands for it.
        self.paths = {item["id"]: path for path, item in sorted(self.items.items(), reverse=True)}
        self.facts: dict[str, Json] = {}
        for path, item in self.items.items():
            self.describe(path, item)

    def item(self, item_id: int) -> Json:
        return self.doc["index"].get(str(item_id))

    def collect(self, module: Json, prefix: str) -> None:
        """Finds every item under a module by its public path, following re-exports."""
        for item in map(self.item, module["inner"]["module"]["items"]):
            name = item["name"]
            if use := item["inner"].get("use"):
                name = use["name"]
                target = self.item(use["id"])
                if use["is_glob"]:
                    self.collect(target, prefix)
                    continue
                item = target or item
            self.items[f"{prefix}::{name}"] = item
            if "module" in item["inner"]:
                self.collect(item, f"{prefix}::{name}")

    def path_of(self, item_id: int) -> str:
        return self.paths.get(item_id) or "::".join(self.doc["paths"][str(item_id)]["path"])

    def normalise(self, value: Json) -> Json:
        """Replaces ids, which differ from build to build, with paths."""
        if isinstance(value, list):
            return [self.normalise(element) for element in value]
        if not isinstance(value, dict):
            return value
        if "id" in value:
            return {"path": self.path_of(value["id"]), "args": self.normalise(value.get("args"))}
        return {key: self.normalise(element) for key, element in value.items()}

    def describe(self, path: str, item: Json) -> None:
        [(kind, inner)] = item["inner"].items()
        if kind in ("struct", "enum"):
            fact = inner["generics"]
            self.describe_members(path, item, self.members(inner))
            self.describe_impls(path, inner["impls"])
        elif kind == "variant":
            fact = inner["discriminant"]
            self.describe_members(path, item, self.members(inner))
        elif kind == "function":
            # A caller cannot see the names of parameters.
            inputs = [parameter_type for _, parameter_type in inner["sig"]["inputs"]]
            fact = [inputs, inner["sig"]["output"], inner["generics"], inner["header"]]
        elif kind in ("constant", "assoc_const"):
            fact = inner["type"]
        elif kind == "module":
            fact = None
        elif kind in ("struct_field", "type_alias", "static", "use"):
            fact = inner
        else:
            sys.exit(f"{path} is a {kind}, which this script cannot compare yet.")
        self.facts[f"{kind} {path}"] = self.normalise(fact)

    def members(self, inner: Json) -> list[Json]:
        """The variants or fields of a type. `None` stands for private ones."""
        if "variants" in inner:
            return [self.item(variant) for variant in inner["variants"]]
        if isinstance(inner["kind"], str):
            return []
        [layout] = inner["kind"].values()
        if isinstance(layout, list):
            return [self.item(field) for field in layout]
        private = [None] if layout["has_stripped_fields"] else []
        return [self.item(field) for field in layout["fields"]] + private

    def describe_members(self, path: str, item: Json, members: list[Json]) -> None:
        public = [member for member in members if member]
        for member in public:
            self.describe(f"{path}::{member['name']}", member)
        # A caller can build or match an exhaustive type in full, so one more member would break it.
        if len(public) == len(members) and not is_non_exhaustive(item):
            names = [member["name"] for member in public]
            self.facts[f"the exhaustive list of members of {path}"] = names if is_enum(item) else sorted(names)

    def describe_impls(self, path: str, impl_ids: list[int]) -> None:
        for impl_id in impl_ids:
            impl = self.item(impl_id)["inner"]["impl"]
            trait = impl["trait"]
            if trait is None:
                for member in map(self.item, impl["items"]):
                    self.describe(f"{path}::{member['name']}", member)
            elif not (impl["blanket_impl"] or impl["is_negative"]):
                name = self.path_of(trait["id"])
                arguments = json.dumps(self.normalise(trait["args"])) if trait["args"] else ""
                if name.split("::")[-1] not in UNSTABLE_TRAITS:
                    self.facts[f"impl {name}{arguments} for {path}"] = self.normalise(impl["generics"])


def is_enum(item: Json) -> bool:
    return "enum" in item["inner"]


def is_non_exhaustive(item: Json) -> bool:
    return "non_exhaustive" in item["attrs"]


def problems(released: Api, current: Api) -> list[str]:
    found = []
    for name, fact in released.facts.items():
        if name not in current.facts:
            found.append(f"gone: {name}")
        elif current.facts[name] != fact:
            found.append(f"changed: {name}")
    released_ids = {item["id"] for path, item in current.items.items() if path in released.items}
    for path, item in current.items.items():
        is_type = is_enum(item) or "struct" in item["inner"]
        if is_type and item["id"] not in released_ids and not is_non_exhaustive(item):
            found.append(f"new, and not #[non_exhaustive]: {path}")
    return found


def main() -> None:
    released = Api(sys.argv[1])
    current = Api(sys.argv[2])
    if found := problems(released, current):
        sys.exit("The launcher's released API is broken:\n  " + "\n  ".join(found))
    print(f"All {len(released.facts)} facts of the launcher's released API still hold.")


if __name__ == "__main__":
    main()
