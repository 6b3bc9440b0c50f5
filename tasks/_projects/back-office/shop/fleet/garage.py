from dataclasses import dataclass


@dataclass
class Garage:
    id: int
    name: str
    owner: str
    approved: bool = False
