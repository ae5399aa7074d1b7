"""The choice of features, made anew in every fold."""
