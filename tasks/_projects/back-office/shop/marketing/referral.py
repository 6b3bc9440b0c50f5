from dataclasses import dataclass


@dataclass
class Referral:
    id: int
    name: str
    owner: str
    approved: bool = False
