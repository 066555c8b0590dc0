"""Which talkers the built-in model is trained, tuned and tested on. None is in two parts."""

from tests.speech import DATA

LIBRISPEECH = {"test": {"1221", "2300", "2961", "4077"}, "tuning": {"1188", "2094"}}
AN4_TUNING = {"fjmd", "mblw", "mskh"}


def librispeech(part):
    """The files of "training", "tuning" or "test"."""

    def part_of(path):
        talker = path.name.split("-")[0]
        return next((name for name in LIBRISPEECH if talker in LIBRISPEECH[name]), "training")

    return [path for path in sorted(DATA.glob("librispeech/*/*-*")) if part_of(path) == part]


def an4(part):
    folder = DATA / "an4" / ("dev" if part == "test" else "train")
    paths = [folder / line.split()[1] for line in (folder / "wav.scp").read_text().splitlines()]
    return [path for path in paths if (path.name.split("-")[1] in AN4_TUNING) == (part == "tuning")]
