from dataclasses import dataclass


@dataclass
class Bundle:
    id: int
    name: str
    owner: str
    archived: bool = False
