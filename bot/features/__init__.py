"""One package for each subject that Laptime answers questions about.

Inside a feature, `load_*.py` reads through `History`, `view_*.py` builds a `Report`, and every
other module is pure: data in, data out.
"""
