"""Subjects and where they learn: tasks, schedules, studies and their files, and cohorts."""
