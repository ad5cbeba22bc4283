"""A trained tagger: what it holds, its file, and running it over documents."""
