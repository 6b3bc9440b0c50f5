from dataclasses import dataclass


@dataclass
class Order:
    id: int
    name: str
    owner: str
    archived: bool = False
