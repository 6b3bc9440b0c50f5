from dataclasses import replace


def mark_macro_archived(macro):
    return replace(macro, archived=True)


def rename_macro(macro, name):
    return replace(macro, name=name.strip())
