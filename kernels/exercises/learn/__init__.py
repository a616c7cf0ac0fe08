"""`./lab learn` and `./lab try`: the course's exercises, and one's own copy of a stage."""
