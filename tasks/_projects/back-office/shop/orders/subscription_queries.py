def find_subscription(subscriptions, subscription_id):
    return next((item for item in subscriptions if item.id == subscription_id), None)


def closed_subscriptions(subscriptions):
    return [item for item in subscriptions if item.closed]
