from dataclasses import dataclass


@dataclass
class Advert:
    id: int
    name: str
    region: str
    archived: bool = False
