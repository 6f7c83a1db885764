"""One module a job. Only here are the layers wired together; the command line and Python both call these."""
