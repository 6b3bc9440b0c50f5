from dataclasses import dataclass


@dataclass
class Category:
    id: int
    name: str
    priority: int
    closed: bool = False
