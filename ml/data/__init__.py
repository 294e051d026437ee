"""An earlier home of the types in `ml.datasets`, kept for models that were written against it."""
