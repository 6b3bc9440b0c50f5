from dataclasses import dataclass


@dataclass
class Statement:
    id: int
    name: str
    revision: int
    archived: bool = False
