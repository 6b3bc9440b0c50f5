from dataclasses import dataclass


@dataclass
class Till:
    id: int
    name: str
    reference: str
    approved: bool = False
