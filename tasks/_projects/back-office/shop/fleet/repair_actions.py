from dataclasses import replace


def mark_repair_closed(repair):
    return replace(repair, closed=True)


def rename_repair(repair, name):
    return replace(repair, name=name.strip())
