"""Games and policies, and the labels that stand between users and the core's indices."""
