from dataclasses import replace


def mark_pallet_archived(pallet):
    return replace(pallet, archived=True)


def rename_pallet(pallet, name):
    return replace(pallet, name=name.strip())
