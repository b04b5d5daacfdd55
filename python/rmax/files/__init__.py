"""What is read from files and written to them: tables, and checkpoints."""
