"""Training, the trained model, and hold-out splits."""
