"""The public verbs, which the command line and Python both call. Only here are the layers wired together."""
