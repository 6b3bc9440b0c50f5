from dataclasses import dataclass


@dataclass
class Permit:
    id: int
    name: str
    owner: str
    archived: bool = False
