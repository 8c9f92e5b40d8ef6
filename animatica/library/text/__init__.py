"""Reading sentences: by rule, by their words, and with a sentence embedding model."""
