from dataclasses import dataclass


@dataclass
class Webhook:
    id: int
    name: str
    owner: str
    approved: bool = False
