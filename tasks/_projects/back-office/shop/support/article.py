from dataclasses import dataclass


@dataclass
class Article:
    id: int
    name: str
    priority: int
    archived: bool = False
