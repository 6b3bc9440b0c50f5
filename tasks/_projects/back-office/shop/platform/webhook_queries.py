def find_webhook(webhooks, webhook_id):
    return next((item for item in webhooks if item.id == webhook_id), None)


def approved_webhooks(webhooks):
    return [item for item in webhooks if item.approved]
