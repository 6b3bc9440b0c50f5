from dataclasses import dataclass


@dataclass
class Role:
    id: int
    name: str
    owner: str
    archived: bool = False
