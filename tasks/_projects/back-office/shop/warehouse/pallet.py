from dataclasses import dataclass


@dataclass
class Pallet:
    id: int
    name: str
    owner: str
    archived: bool = False
