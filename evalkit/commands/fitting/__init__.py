"""What `threshold`, `calibrate`, `prune` and `tune` share."""
