"""A slow second reading of the rules, field by field on positions, to check the engine against."""

STEERING = {
    "drift:right": ("drift", 1, 1),
    "drift:left": ("drift", -1, 1),
    "drift_right": ("drift_right", 1, 1),
    "drift_left": ("drift_left", -1, 1),
    "turn:right": ("turn", 1, 0),
    "turn:left": ("turn", -1, 0),
    "turn_right": ("turn_right", 1, 0),
    "turn_left": ("turn_left", -1, 0),
}
CARD_ORDER = ["police", "nitro_3", "nitro_2", "nitro_1", "crossing", "oncoming", "steal"]
CARD_ORDER += ["turn_right", "turn_left", "turn", "sand", "drift_right", "drift_left", "drift"]
PLACING = {"oncoming": "oncoming", "crossing_left": "crossing:left", "crossing_right": "crossing:right"}


def fields(car, across=0, ahead=0):
    rows, lanes = (2, 2) if car["kind"].startswith("crossing") else (car.get("rows", 3), 1)
    return {(car["lane"] + across + i, car["row"] + ahead - j) for i in range(lanes) for j in range(rows)}


class Table:
    def __init__(self, position):
        self.position, self.rules = position, position["rules"]
        lengths = self.rules["car_lengths"]
        self.racers = [
            {**r, "kind": "racer", "rows": n} for r, n in zip(position["racers"], lengths, strict=True)
        ]
        self.police = [{**car, "kind": "police"} for car in position["police"]]
        self.traffic = [dict(car) for car in position["traffic"]]
        self.mover = self.racers[position["to_move"]]
        self.hand = self.mover["hand"]

    @property
    def cars(self):
        return self.racers + self.police + self.traffic

    def in_the_way(self, car, across, ahead):
        return [
            other for other in self.cars if other is not car and fields(other) & fields(car, across, ahead)
        ]

    def has_route(self, racer, traffic):
        taken = set().union(*map(fields, traffic))
        seen, todo = set(), [(0, 0)]
        while todo:
            across, ahead = spot = todo.pop()
            if (
                spot in seen
                or not 0 <= racer["lane"] + across < self.rules["lanes"]
                or fields(racer, *spot) & taken
            ):
                continue
            if racer["row"] + ahead >= self.rules["length"]:
                return True
            seen.add(spot)
            todo += [(across + a, ahead + b) for a, b in ((-1, 0), (1, 0), (-1, 1), (1, 1), (0, 1))]
        return False

    def all_have_routes(self, traffic):
        return all(self.has_route(racer, traffic) for racer in self.racers)

    def can_hit(self, car, other):
        if other["kind"] == "racer":
            from_any_row = car["kind"] == "police" and self.position["game"] == "machbox_v0"
            return (from_any_row or car["row"] < other["row"]) and not other.get("recovering")
        return other["kind"] != "police"

    def distances(self, car, product):
        for distance in range(1, min(product, self.rules["length"] - car["row"]) + 1):
            blockers = self.in_the_way(car, 0, distance)
            if not blockers or self.can_hit(car, blockers[0]):
                yield distance
            if blockers:
                return

    def steering_cards(self):
        return [card for card in self.hand if card.startswith(("turn", "drift"))]

    def moves(self, car):
        legal = set()
        for move, (card, across, ahead) in STEERING.items():
            blockers = self.in_the_way(car, across, ahead)
            affordable = card in self.hand and len(self.steering_cards()) > sum(
                r["sand"] for r in self.racers
            )
            possible = not blockers or any(self.can_hit(car, other) for other in blockers)
            if affordable and possible and 0 <= car["lane"] + across < self.rules["lanes"]:
                legal.add(f"play:{move}")
        if not car.get("boosted") and list(self.distances(car, 1)):
            legal |= {f"play:{card}" for card in self.hand if card.startswith("nitro")}
        return legal

    def gaps(self, kind, lane):
        lead = max(racer["row"] for racer in self.racers)
        tail = min(racer["row"] - racer["rows"] + 1 for racer in self.racers if racer["row"] == lead)
        least = {"police": 3, "oncoming": 1}.get(kind, self.rules["crossing_min_gap"])
        for gap in range(least, self.rules["length"]):
            row = {"police": tail - gap, "oncoming": lead + gap + 2}.get(kind, lead + gap + 1)
            new = {"kind": kind, "lane": lane, "row": row}
            fits = 0 <= row < self.rules["length"] and max(fields(new))[0] < self.rules["lanes"]
            if not fits or self.in_the_way(new, 0, 0):
                continue
            headings = {kind} | {car["kind"] for car in self.traffic if abs(car["row"] - row) < 2}
            head_on = kind.startswith("crossing") and {"crossing_left", "crossing_right"} <= headings
            if kind == "police" or (not head_on and self.all_have_routes([*self.traffic, new])):
                yield gap

    def lanes(self, kind):
        return (lane for lane in range(self.rules["lanes"]) if any(self.gaps(kind, lane)))

    def legal_actions(self):
        position, discards = self.position, {f"discard:{card}" for card in self.hand}
        car = self.police[position["driving"]] if "driving" in position else self.mover
        if "nitro" in position:
            nitros = {f"play:{card}" for card in self.hand if card.startswith("nitro")}
            return nitros | {f"distance:{distance}" for distance in self.distances(car, position["nitro"])}
        if "driving" in position:
            return self.moves(car)
        if placing := position.get("placing"):
            if "lane" in placing:
                return {f"distance:{gap}" for gap in self.gaps(**placing)}
            return {f"lane:{lane}" for lane in self.lanes(**placing)}
        if "sand_owed" in position:
            return {f"discard:{card}" for card in self.steering_cards()}
        return discards | {"end_turn"} | (set() if "discarding" in position else self.open_actions())

    def open_actions(self):
        legal = self.moves(self.mover) | {
            f"drive:{i}" for i, car in enumerate(self.police) if self.moves(car)
        }
        if not self.position["forward_used"] and not self.in_the_way(self.mover, 0, 1):
            legal.add("forward")
        for kind, move in {**PLACING, "police": "police"}.items():
            if move.split(":")[0] in self.hand and next(self.lanes(kind), None) is not None:
                legal.add(f"play:{move}")
        for places in range(1, len(self.racers)):
            if "steal" in self.hand and self.seat_after(places)["hand"]:
                legal.add(f"play:steal:{places}")
        return legal | ({"play:sand"} if "sand" in self.hand else set())

    def seat_after(self, places):
        return self.racers[(self.position["to_move"] + places) % len(self.racers)]

    def move_traffic(self):
        waiting, kept = [], []
        for car in list(self.traffic):
            across, ahead = {"oncoming": (0, -1), "crossing_left": (-1, 0), "crossing_right": (1, 0)}[
                car["kind"]
            ]
            if car["stalled"]:
                car["stalled"] = False
            elif self.in_the_way(car, across, ahead):
                waiting.append(car)
            else:
                car.update(lane=car["lane"] + across, row=car["row"] + ahead)
                if not any(0 <= lane < self.rules["lanes"] and row >= 0 for lane, row in fields(car)):
                    self.traffic.remove(car)
        for car in waiting:
            if self.all_have_routes([*kept, car]):
                kept.append(car)
            else:
                self.traffic.remove(car)

    def clear_road(self, lane):
        row, tail = self.mover["row"], self.mover["row"] - self.mover["rows"] + 1
        others = [car for car in self.cars if car is not self.mover and car["row"] >= tail]
        return min((max(0, r - row - 1) for car in others for i, r in fields(car) if i == lane), default=99)

    def greedy(self, legal):
        lane = self.mover["lane"]
        wishes = [
            f"play:{move}"
            for move, (_, across, ahead) in STEERING.items()
            if self.clear_road(lane + across) > self.clear_road(lane)
            or (ahead and self.clear_road(lane + across) > 6)
        ]
        wishes += ["forward", "play:nitro_3", "play:nitro_2", "play:nitro_1"]
        wishes += [f"play:steal:{places}" for places in range(1, 8)] + ["play:oncoming"]
        wishes += [f"discard:{card}" for card in CARD_ORDER] + ["end_turn"]
        wishes += [f"lane:{lane}" for lane in (self.seat_after(1)["lane"], *range(12))]
        distances = range(100, 0, -1) if "nitro" in self.position else range(1, 100)
        return next((wish for wish in wishes + [f"distance:{d}" for d in distances] if wish in legal), None)
