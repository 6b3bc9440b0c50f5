from dataclasses import dataclass


@dataclass
class Photo:
    id: int
    name: str
    reference: str
    archived: bool = False
