"""Other people's bots: classes, commands, URLs and language models."""

COMMAND_PREFIX, MODEL_PREFIX = "cmd:", "llm:"
