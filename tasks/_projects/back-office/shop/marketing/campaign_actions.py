from dataclasses import replace


def mark_campaign_closed(campaign):
    return replace(campaign, closed=True)


def rename_campaign(campaign, name):
    return replace(campaign, name=name.strip())
