from dataclasses import dataclass


@dataclass
class Shelf:
    id: int
    name: str
    owner: str
    archived: bool = False
