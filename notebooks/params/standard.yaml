# The notebooks' own defaults: real data, and each predictor once with a base-size model.
sample: false
