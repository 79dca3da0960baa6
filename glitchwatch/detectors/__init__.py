"""The specialist ensembles: their front ends, model files and runtime."""
