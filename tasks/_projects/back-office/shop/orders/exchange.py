from dataclasses import dataclass


@dataclass
class Exchange:
    id: int
    name: str
    reference: str
    approved: bool = False
