import rally_env


class Bot:
    def __init__(self, place=0):
        self.place = place

    def choose(self, position):
        return rally_env.read_view(position).legal_actions()[self.place]

    def act(self, observations, masks, seeds):
        return masks.argmax(axis=1) if self.place == 0 else masks.cumsum(axis=1).argmax(axis=1)


def first():
    return Bot(0)


def last():
    return Bot(-1)
