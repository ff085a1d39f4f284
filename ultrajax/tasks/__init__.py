"""What can be learned: each task with its configs, training, prediction, scores and baselines."""
