from dataclasses import replace


def mark_referral_approved(referral):
    return replace(referral, approved=True)


def rename_referral(referral, name):
    return replace(referral, name=name.strip())
