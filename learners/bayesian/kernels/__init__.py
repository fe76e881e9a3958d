"""Compiled inference, which `filters` calls. A kernel allocates nothing and holds no lock."""
