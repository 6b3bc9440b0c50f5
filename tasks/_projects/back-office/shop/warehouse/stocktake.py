from dataclasses import dataclass


@dataclass
class Stocktake:
    id: int
    name: str
    priority: int
    approved: bool = False
