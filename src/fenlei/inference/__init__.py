"""From a fitted model to answers: the predictor, explanations and the model file."""
