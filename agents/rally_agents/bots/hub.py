"""Bots on the Hugging Face Hub, named as `hf://user/repo` or `hf://user/repo@revision`."""

import functools
import re
from pathlib import Path

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.botfile import RUN_BOT, RUN_ONNX_BOT
from rally_env.support.extras import require_extra

HUB_PREFIX = "hf://"
_NAME = re.compile(r"hf://(?P<repo>[\w.-]+/[\w.-]+)/?(?:@(?P<revision>\S+))?", re.IGNORECASE)
_COMMIT = re.compile(r".+@[0-9a-f]{40}")


def is_on_hub(bot: str) -> bool:
    return bot.lower().startswith(HUB_PREFIX)


def pinned(bot: str) -> str:
    """A name on the Hub with the commit that it means now, so that it will always give this bot.

    Any other name stays as it is.
    """
    if not is_on_hub(bot) or _COMMIT.fullmatch(bot):
        return bot
    return f"{bot.partition('@')[0].rstrip('/')}@{downloaded(bot).parent.name}"


@functools.cache
def downloaded(bot: str) -> Path:
    """The repository's bot file, in the Hub's cache, in a folder that is named after its commit.

    No other file is fetched. A branch is looked up once in a process.
    """
    if not (name := _NAME.fullmatch(bot)):
        raise BotError(f"{bot} should be written {HUB_PREFIX}user/repo or {HUB_PREFIX}user/repo@revision")
    require_extra("hub", "huggingface_hub")
    from huggingface_hub import errors, hf_hub_download

    cause = f"it holds no {RUN_BOT} or {RUN_ONNX_BOT}, as `rally export --format hub` writes"
    for file in (RUN_BOT, RUN_ONNX_BOT):
        try:
            return Path(hf_hub_download(name["repo"], file, revision=name["revision"]))
        except errors.LocalEntryNotFoundError:
            cause = "the Hub cannot be reached, and this bot is not in its cache"
        except errors.EntryNotFoundError:
            continue
        except errors.RevisionNotFoundError:
            raise BotError(f"{bot}: there is no revision {name['revision']}") from None
        except errors.RepositoryNotFoundError:
            raise BotError(f"{bot}: there is no such repository, or it needs `hf auth login`") from None
        except (OSError, ValueError) as error:
            raise BotError(f"{bot}: {str(error).splitlines()[0]}") from error
    raise BotError(f"{bot}: {cause}")
