"""Laptime: where a team's GitHub Actions time goes."""
