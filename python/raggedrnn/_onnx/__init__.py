"""ONNX files: reading them, finding their recurrent layers, and handing those to the plug-in."""
