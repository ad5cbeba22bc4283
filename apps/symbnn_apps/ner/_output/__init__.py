"""The formats that tagged text is written in, but for the page in `_workflows/review/`."""
