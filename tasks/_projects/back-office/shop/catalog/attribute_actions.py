from dataclasses import replace


def mark_attribute_flagged(attribute):
    return replace(attribute, flagged=True)


def rename_attribute(attribute, name):
    return replace(attribute, name=name.strip())
