from dataclasses import dataclass


@dataclass
class Branch:
    id: int
    name: str
    region: str
    archived: bool = False
