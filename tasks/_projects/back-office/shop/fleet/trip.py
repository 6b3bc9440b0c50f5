from dataclasses import dataclass


@dataclass
class Trip:
    id: int
    name: str
    revision: int
    archived: bool = False
