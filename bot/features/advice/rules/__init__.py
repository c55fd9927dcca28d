"""The advice rules, one module per kind of recommendation, and the checks that they share."""
