"""Other people's bots: classes, commands, URLs and language models."""
