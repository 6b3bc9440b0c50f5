from dataclasses import dataclass


@dataclass
class Partner:
    id: int
    name: str
    priority: int
    approved: bool = False
