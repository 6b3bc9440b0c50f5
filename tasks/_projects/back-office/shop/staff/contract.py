from dataclasses import dataclass


@dataclass
class Contract:
    id: int
    name: str
    priority: int
    archived: bool = False
