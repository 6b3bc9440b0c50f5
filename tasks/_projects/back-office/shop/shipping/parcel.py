from dataclasses import dataclass


@dataclass
class Parcel:
    id: int
    name: str
    reference: str
    flagged: bool = False
