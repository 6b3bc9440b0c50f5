from dataclasses import dataclass


@dataclass
class User:
    id: int
    name: str
    priority: int
    approved: bool = False
