from dataclasses import dataclass


@dataclass
class Profile:
    id: int
    name: str
    owner: str
    archived: bool = False
