"""What labelled text lets us promise of new text: a precision, or a recall."""
