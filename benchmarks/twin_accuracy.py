"""Word models against true STOI on GRID, and word error on AN4: the tables in docs/twin-hmm.md.

Run `python -m benchmarks.twin_accuracy`. With `--tuning`, it uses the sets that choices are made
on instead: GRID's `dev`, and every fifth talker of AN4's `train`.
"""

import itertools

import click
import numpy as np
from scipy.stats import kendalltau

import fastsimi
from fastsimi.evaluation import fit_logistic
from fastsimi.stimuli import add_noise, make_noise
from tests.speech import read
from tests.twin.corpora import FS, column, transcribed

SNRS = range(-10, 7, 2)
GROUP, GROUPINGS = 10, 100
KEYWORDS = [1, 3, 4]  # colour, letter, digit


def show(header, rows):
    rule = ["---"] + ["---:"] * (len(header) - 1)
    print(
        "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, rule, *rows]), end="\n\n"
    )


def agreement(scores, true):
    """Pearson, RMSE as scored, RMSE after the paper's logistic fit, and Kendall's tau."""
    x, y = scores.ravel(), true.ravel()
    errors = [np.sqrt(np.mean((z - y) ** 2)) for z in (x, fit_logistic(x, y)(x))]
    return [np.corrcoef(x, y)[0, 1], *errors, kendalltau(x, y).statistic]


def agreement_in_groups(scores, true):
    """The same for means of ten files of one SNR, averaged over random ways to group them."""
    rng, both = np.random.default_rng(0), np.stack([scores, true])
    files = np.indices(scores.shape)[1]
    orders = (rng.permuted(files, axis=1)[None] for _ in range(GROUPINGS))
    groups = (np.take_along_axis(both, o, 2).reshape(2, -1, GROUP).mean(axis=2) for o in orders)
    return np.mean([agreement(*pair) for pair in groups], axis=0)


def grid(part):
    (train, train_texts), (speech, texts) = transcribed("grid/train"), transcribed(f"grid/{part}")
    seen, unseen = np.split(read("noise/babble4.flac", FS), [40 * FS])
    trained = {"speech-shaped": "speech-shaped", "babble": seen, "white": "white"}
    trained["built-in babble"] = "babble"
    model = fastsimi.train(train, FS, train_texts, noises=trained)
    clean, said = speech * len(SNRS), texts * len(SNRS)
    keywords = np.array([text.split() for text in said])[:, KEYWORDS]
    by_file, by_group, accuracies = [], [], []
    for name, kind in trained.items():
        noise = unseen if kind is seen else make_noise(kind, speech, 120 * FS, seed=1)
        jobs = enumerate(itertools.product(SNRS, speech))
        noisy = [add_noise(x, noise, snr, seed=[1, i]) for i, (snr, x) in jobs]
        true = fastsimi.stoi(clean, noisy, FS).reshape(len(SNRS), -1)
        blind, oracle = (fastsimi.blind(noisy, FS, model, given) for given in (None, said))
        for variant, result in (("blind", blind), ("oracle", oracle)):
            scores = result["thmm_stoi"].reshape(true.shape)
            for rows, measure in ((by_file, agreement), (by_group, agreement_in_groups)):
                rows.append([f"{name}, {variant}", *(f"{v:.3f}" for v in measure(scores, true))])
        heard = np.array([text.split() for text in blind["transcript"]])[:, KEYWORDS]
        correct = (heard == keywords).reshape(len(SNRS), -1).mean(axis=1)
        chosen = np.mean(blind["condition"] == name)
        accuracies.append([name, *(f"{100 * share:.0f}" for share in (*correct, chosen))])
    figures = ["Pearson", "RMSE", "RMSE, fitted", "Kendall's tau"]
    show(["Groups of ten", *figures], by_group)
    show(["Single files", *figures], by_file)
    show(["Keywords right, %", *(f"{snr} dB" for snr in SNRS), "Condition right"], accuracies)
    return fastsimi.word_accuracy(texts, fastsimi.blind(speech, FS, model)["transcript"])


def an4(tuning):
    train, test = (list(zip(*transcribed(f"an4/{p}"), strict=True)) for p in ("train", "dev"))
    if tuning:
        talkers = column("an4/train", "utt2spk")
        held_out = np.isin(talkers, sorted(set(talkers))[::5])
        train, test = (list(itertools.compress(train, mask)) for mask in (~held_out, held_out))
    (speech, texts), (unseen, said) = zip(*train, strict=True), zip(*test, strict=True)
    model = fastsimi.train(speech, 16000, texts)
    return fastsimi.word_accuracy(said, fastsimi.blind(unseen, 16000, model)["transcript"])


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True)
def main(tuning):
    accuracies = {"GRID, all six words": grid("dev" if tuning else "test")}
    accuracies["AN4, unseen talkers"] = an4(tuning)
    show(["Clean speech", "Word error"], [[k, f"{1 - v:.1%}"] for k, v in accuracies.items()])


if __name__ == "__main__":
    main()
