"""The first step: each format gives all the text that it holds, and a way to write edits back."""
