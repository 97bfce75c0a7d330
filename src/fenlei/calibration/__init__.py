"""From held-out scores to confidence, review thresholds and corrected counts."""
