from dataclasses import dataclass


@dataclass
class FuelCard:
    id: int
    name: str
    revision: int
    archived: bool = False
