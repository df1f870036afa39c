"""The work behind each public function: from Predictions to a Result."""
