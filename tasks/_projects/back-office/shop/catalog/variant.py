from dataclasses import dataclass


@dataclass
class Variant:
    id: int
    name: str
    region: str
    flagged: bool = False
