"""How things are timed, and what a measurement gives."""
