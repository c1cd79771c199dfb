"""The rules in words, for a player that has never met the game."""

from rally_env.games.machbox.options import USUAL_PACK, AnyOptions

_RULES = """\
Machbox Rally is a car race for {players} seats, numbered from 0. The road has {lanes} lanes, from lane 0 on \
the left. Racers start on row 0, and the first to reach row {length} wins. A car's row is that of its end \
nearest the finish, and it fills some rows behind that too. No two cars can share a field.

Your turn begins with drawing up to {hand_size} cards, which rivals cannot see. You then take actions one \
at a time, for as long as you like, until `end_turn`. Cards that you keep stay for your next turn.{pack}

- `forward` moves your racer one row. It costs no card, and can be used once a turn.
- `play:nitro_1`, `play:nitro_2` and `play:nitro_3` begin a run straight ahead. Nitro cards played one \
after another {nitro}. Then `distance:<rows>` drives up to that many rows. A car gets one run a turn.
- `play:turn_left` and `play:turn_right` move one lane sideways. `play:drift_left` and `play:drift_right` \
move one lane sideways and one row ahead. The cards `turn` and `drift` go either way, as in \
`play:drift:left`. These six are the steering cards.
- `play:oncoming`, `play:crossing:left` and `play:crossing:right` put a traffic car ahead of the leader, \
and `play:police` puts a police car behind the leader. Follow with `lane:<n>`, and then `distance:<gap>`.
- `drive:0` or `drive:1` makes your next steering card or run move police car A or B, and not your racer.
- `play:sand` lasts until your next turn. While it lies, everyone pays for each steering card with \
`discard:<another steering card>`.
- `play:steal:<k>` takes a random card from the rival k seats after you.
- `discard:<card>` throws a card away, to draw a new one next turn. After that you can only discard or end \
the turn.

Steering into a car, or running one row further than the road is free, hits it. The hitter stays where it \
was stopped. A racer that is hit misses its next turn. {hitting} Police cars cannot be hit.{recovery} After \
each turn, oncoming cars move a row toward the start and crossing cars a lane sideways. They block, but \
never hit.
"""
_FROM_BEHIND = "A racer can be hit only by a racer or police car that starts from a lower row."
_POLICE_FROM_ANYWHERE = "A racer hits another only from a lower row, but a police car hits from any row."
_HAND_SIZES = {3: "three", 4: "four", 5: "five", 6: "six", 7: "seven"}
_RECOVERY = (
    " A racer that has just missed a turn is recovering, and cannot be hit until its next turn begins."
)


def explain(options: AnyOptions) -> str:
    pack = ", ".join(f"{count} `{card}`" for card, count in options.pack)
    return _RULES.format(
        players=options.players,
        lanes=options.lanes,
        length=options.length,
        hitting=_POLICE_FROM_ANYWHERE if options.police_hit_from_any_row else _FROM_BEHIND,
        recovery=_RECOVERY * options.recovery,
        hand_size=_HAND_SIZES[options.hand_size],
        nitro="add up" if options.nitro == "add" else "multiply",
        pack=f" The pack has {pack}." * (options.pack != USUAL_PACK),
    )
