"""What is fitted on predictions: blends, calibrators and decisions, and how they are judged."""
