from dataclasses import dataclass


@dataclass
class Team:
    id: int
    name: str
    owner: str
    approved: bool = False
