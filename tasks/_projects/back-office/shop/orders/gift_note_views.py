def gift_note_heading(gift_note):
    return f"Gift note {gift_note.id}: {gift_note.name}"


def gift_notes_by_revision(gift_notes):
    return sorted(gift_notes, key=lambda item: item.revision)
