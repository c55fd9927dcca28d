"""Who owns a file, a test or a failure, according to CODEOWNERS."""
