"""Test report parsing: the bytes of a report or a zip in, test results out."""
