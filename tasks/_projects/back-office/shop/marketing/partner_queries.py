def find_partner(partners, partner_id):
    return next((item for item in partners if item.id == partner_id), None)


def approved_partners(partners):
    return [item for item in partners if item.approved]
