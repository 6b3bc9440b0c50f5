from dataclasses import dataclass


@dataclass
class Payment:
    id: int
    name: str
    region: str
    archived: bool = False
