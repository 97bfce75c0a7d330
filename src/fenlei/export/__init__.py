"""A model as one ONNX graph, from raw text to answer. Each file mirrors one step of predicting."""
