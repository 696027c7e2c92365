"""Which pigment is where, and how often that is right."""
