from dataclasses import dataclass


@dataclass
class Preorder:
    id: int
    name: str
    region: str
    closed: bool = False
