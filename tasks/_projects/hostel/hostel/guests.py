from dataclasses import dataclass


@dataclass
class Guest:
    name: str
    email: str
    country: str
