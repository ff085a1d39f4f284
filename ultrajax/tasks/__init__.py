"""What each job takes in, learns, scores and predicts."""
