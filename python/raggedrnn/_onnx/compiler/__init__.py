"""The front end of programs: from an ONNX model to a graph. It fixes shapes and folds constants."""
