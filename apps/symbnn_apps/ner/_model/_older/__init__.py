"""What only the files of earlier releases need. Nothing but `saving.py` knows of it."""
