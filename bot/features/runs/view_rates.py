"""Format a rate for a reply."""


def format_rate(rate: float) -> str:
    """Format a rate as a percentage. Only exactly 0 and 1 are shown as 0% and 100%."""
    return f"{min(99, max(1, round(100 * rate))) if 0 < rate < 1 else round(100 * rate)}%"
