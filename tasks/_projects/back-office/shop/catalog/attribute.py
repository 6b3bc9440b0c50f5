from dataclasses import dataclass


@dataclass
class Attribute:
    id: int
    name: str
    revision: int
    flagged: bool = False
