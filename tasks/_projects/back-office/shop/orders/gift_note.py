from dataclasses import dataclass


@dataclass
class GiftNote:
    id: int
    name: str
    revision: int
    closed: bool = False
