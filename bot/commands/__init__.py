"""One definition of each command, for every surface."""
