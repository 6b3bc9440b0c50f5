from dataclasses import dataclass


@dataclass
class Release:
    id: int
    name: str
    priority: int
    approved: bool = False
