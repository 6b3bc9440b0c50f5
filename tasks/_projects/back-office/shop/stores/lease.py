from dataclasses import dataclass


@dataclass
class Lease:
    id: int
    name: str
    region: str
    archived: bool = False
