from dataclasses import replace


def mark_ticket_archived(ticket):
    return replace(ticket, archived=True)


def rename_ticket(ticket, name):
    return replace(ticket, name=name.strip())
