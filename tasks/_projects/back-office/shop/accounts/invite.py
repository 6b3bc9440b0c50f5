from dataclasses import dataclass


@dataclass
class Invite:
    id: int
    name: str
    priority: int
    archived: bool = False
