"""The models that are timed, and where their files come from."""
