from dataclasses import dataclass


@dataclass
class Asset:
    id: int
    name: str
    reference: str
    approved: bool = False
