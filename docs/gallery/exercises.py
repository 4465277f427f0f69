"""A worksheet and its key."""

from pathlib import Path

from chainrule import exercises

problem = exercises.generate("medium", seed=4)
problem.worksheet().save(Path(__file__).with_name("exercises-worksheet.svg"))
problem.key().save(Path(__file__).with_name("exercises-key.svg"))
