"""The Discord adapter, which receives events over the gateway."""
