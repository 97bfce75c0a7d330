"""The networks and the pretrained encoders. Every module here needs the `neural` extra."""
