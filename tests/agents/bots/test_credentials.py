"""A secret goes only where it was meant to, and is written nowhere."""

import pytest

from rally_agents.bots.credentials import redacted
from rally_agents.bots.errors import BotError, blamed_on
from rally_agents.bots.external.access import token_variable
from rally_agents.bots.naming import Spec, name_of, source_of

RANDOM = "Zq81LmN0pXv7Tr5YbK2wSECRET"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("http://me:SECRET@h:1/?bot=a", "http://REDACTED@h:1/?bot=a"),
        ("HTTPS://SECRET@h", "HTTPS://REDACTED@h"),
        ("http://me:SECRET@SECRET@h/a@b", "http://REDACTED@h/a@b"),
        ("http://me@mail.org:SECRET@h", "http://REDACTED@h"),
        ("http://me:SECRET/#?SECRET@h", "http://REDACTED@h"),
        ("http://me:SECRET@[::1]:80", "http://REDACTED@[::1]:80"),
        ("http://h?api_key=SECRET&bot=a&code=SECRET", "http://h?api_key=REDACTED&bot=a&code=REDACTED"),
        ("http://h?accessToken=SECRET,SECRET;SECRET", "http://h?accessToken=REDACTED"),
        (f"http://h?X-Amz-Signature={RANDOM}", "http://h?X-Amz-Signature=REDACTED"),
        ("http://h/#token=SECRET", "http://h/#token=REDACTED"),
        ("cmd:bot 'http://me:SECRET@h?key=SECRET' -v", "cmd:bot 'http://REDACTED@h?key=REDACTED' -v"),
        ("cmd:bot --db=redis://:SECRET@h", "cmd:bot --db=redis://REDACTED@h"),
        ("cmd:bot --api-key SECRET --token=SECRET a", "cmd:bot --api-key REDACTED --token=REDACTED a"),
        ("cmd:bot --password 'SECRET SECRET'", "cmd:bot --password REDACTED"),
        ("cmd:env HF_TOKEN=SECRET N=1 bot", "cmd:env HF_TOKEN=REDACTED N=1 bot"),
        ("cmd:sh -c 'bot --token SECRET'", "cmd:sh -c 'bot --token REDACTED'"),
        ("cmd:bot api_key=SECRET n=1", "cmd:bot api_key=REDACTED n=1"),
        ("cmd:bot -H 'Authorization: Bearer SECRET'", "cmd:bot -H 'Authorization: Bearer REDACTED'"),
        (
            "cmd:rally bot llm:m,base_url=http://h?key=SECRET,seed=1",
            "cmd:rally bot llm:m,base_url=http://h?key=REDACTED,seed=1",
        ),
        ("search,against=http://me:SECRET@h,nodes=5", "search,against=http://REDACTED@h,nodes=5"),
        ("llm:m,base_url=http://me:SECRET@h,seed=1", "llm:m,seed=1"),
        ("llm:m,api_key=SECRET,seed=1", "llm:m,api_key=REDACTED,seed=1"),
        ('llm:m,extra_body={"a": {"key": "SECRET"}}', 'llm:m,extra_body={"a": {"key": "REDACTED"}}'),
    ],
)
def test_a_name_is_shown_and_stored_without_its_secrets(name, shown):
    assert name_of(name) == source_of(f"a={name}") == Spec.read(name).for_storing() == shown
    assert redacted(shown) == shown


@pytest.mark.parametrize(
    "name",
    [
        "http://h:8000/a@b?bot=monkey@b.org&depth=3&heat=0.25&fast=true&api-version=2024-10-21",
        f"http://h?bot={RANDOM}",
        "http://[::1]:8000/v1/move?monkey=1",
        "cmd:bot --max-tokens 5 --key-file a.txt --no-auth b.py --code c.py http://h:1 me@h",
        "cmd:OPENAI_API_KEY=$ITS_KEY npx bot@2",
        "cmd:python -c 'print(max(legal, key=len))'",
        'llm:org/m@v2,prompt_cache_key=a,ban_eos_token=true,stop=["a:b"]',
        "runs/lr=0.1,key=2,temperature=1",
    ],
)
def test_all_else_is_kept(name):
    assert redacted(name) == name


@pytest.mark.parametrize(
    "url",
    [
        f"http://h/v2/{RANDOM}{{}}/move",
        "http://h?k=SECRET{}==&bot=a",
        "http://h?bot=a&model=SECRET{}",
        "http://h?SECRET{}",
        "http://h?SECRET{}=",
        "cmd:bot 'http://h/move?k=SECRET{}' -v",
        "search,against=http://h?k=SECRET{},nodes=5",
    ],
)
def test_what_may_be_a_key_is_hidden_and_still_tells_two_bots_apart(url):
    names = {name_of(url.format(number)) for number in (1, 2)}
    assert (len(names), "SECRET" in str(names), set(map(redacted, names))) == (2, False, names)


def test_hosts_that_are_spelt_alike_have_different_variables():
    hosts = "bots.kiwi.org", "bots-kiwi.org", "bots.k\N{LATIN SMALL LETTER DOTLESS I}wi.org"
    variables = [token_variable(f"https://{host}") for host in hosts]
    assert variables[:2] == ["RALLY_BOT_TOKEN_BOTS_KIWI_ORG", "RALLY_BOT_TOKEN_BOTS__KIWI_ORG"]
    assert len(set(variables)) == 3


def test_a_bots_exception_is_told_without_its_secrets():
    with pytest.raises(BotError) as caught, blamed_on("the teacher"):
        raise OSError("no answer from http://h?api_key=SECRET")
    assert str(caught.value) == "the teacher failed: OSError: no answer from http://h?api_key=REDACTED"
