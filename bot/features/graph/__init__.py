"""Jobs matched to their workflow files: the critical path, the timeline and matrices."""
