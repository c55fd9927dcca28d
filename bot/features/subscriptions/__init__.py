"""The wording of subscriptions, notifications, incidents and mutes."""
