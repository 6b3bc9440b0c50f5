from dataclasses import dataclass


@dataclass
class Consent:
    id: int
    name: str
    region: str
    archived: bool = False
