from dataclasses import dataclass


@dataclass
class Basket:
    id: int
    name: str
    revision: int
    archived: bool = False
