"""The networks and the pretrained encoders. Every module here needs the `neural` extra."""

import os

# PyTorch's threads spin while they wait for each other. When another program wants a core, that
# makes training many times slower. They read these as they load, and then soon sleep instead.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("KMP_BLOCKTIME", "1")
