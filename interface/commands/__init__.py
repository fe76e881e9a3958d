"""The commands, by family. Each imports what it needs when it runs, so that the help is quick."""
