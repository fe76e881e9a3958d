"""The parts of the window in which a study is opened and edited. Each is a Shiny module."""
