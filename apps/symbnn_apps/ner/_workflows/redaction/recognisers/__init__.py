"""What is known without the tagger: the shapes of identifiers, and what keys and words mean."""
