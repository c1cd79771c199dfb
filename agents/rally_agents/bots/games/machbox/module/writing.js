// From a state to a position.

export function writer({ CARDS, KINDS, STEP, models }) {
  const named = (cards, size) => Array.from(cards.subarray(0, size), (card) => CARDS[card]);
  const hand = (counts) => CARDS.flatMap((name, card) => Array(counts[card]).fill(name));

  /** What the record's own fields do not say of an open sequence. */
  function sequence({ step, driven, players, placing, placing_lane: lane }) {
    if (step === STEP.LANE) return { placing: { kind: KINDS[placing] } };
    if (step === STEP.GAP) return { placing: { kind: KINDS[placing], lane } };
    if (step === STEP.DISCARD) return { discarding: true };
    return driven >= players ? { driving: driven - players } : {};
  }

  return (state, common, seat) => {
    const { cars, players, first_traffic: firstTraffic } = state;
    const winner = cars.slice(0, players).findIndex((racer) => racer.row === state.length);
    return {
      ...common,
      ...state.describe(models.Position, "to_move", "turn", "forward_used"),
      racers: cars.slice(0, players).map((racer, owner) => ({
        ...racer.describe(models.Racer, "stalled", "sand"),
        hand: seat === null || seat === owner ? hand(state.hands[owner]) : state.hand_sizes[owner],
      })),
      police: cars.slice(players, firstTraffic).map((car) => car.describe(models.Police)),
      traffic: cars
        .slice(firstTraffic, state.car_count)
        .map((car) => ({ kind: KINDS[car.kind], ...car.describe(models.Traffic, "stalled") })),
      discards: named(state.discards, state.discards_size),
      ...sequence(state),
      winner: winner < 0 ? null : winner,
      ...(seat === null ? { deck: named(state.deck, state.deck_size).reverse() } : {}),
    };
  };
}
