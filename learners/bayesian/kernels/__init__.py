"""The compiled leaves. They allocate nothing, hold no lock, and work on rows of particles."""
