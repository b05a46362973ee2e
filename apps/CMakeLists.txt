# The pulseline command, and the signal files that it reads and writes.
