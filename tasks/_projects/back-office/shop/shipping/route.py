from dataclasses import dataclass


@dataclass
class Route:
    id: int
    name: str
    reference: str
    approved: bool = False
