from dataclasses import dataclass


@dataclass
class Segment:
    id: int
    name: str
    reference: str
    archived: bool = False
