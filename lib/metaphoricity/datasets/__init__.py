"""Downloads, a loader for each dataset, and the packaged resources."""
