def fuel_card_heading(fuel_card):
    return f"Fuel card {fuel_card.id}: {fuel_card.name}"


def fuel_cards_by_revision(fuel_cards):
    return sorted(fuel_cards, key=lambda item: item.revision)
