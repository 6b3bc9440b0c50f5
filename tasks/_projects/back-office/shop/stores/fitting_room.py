from dataclasses import dataclass


@dataclass
class FittingRoom:
    id: int
    name: str
    owner: str
    approved: bool = False
