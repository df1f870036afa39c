"""The default blend of predicted numbers: three unlike fits, and how far each is trusted."""
