"""What a notebook calls, the HTML pages, and running the notebooks."""
