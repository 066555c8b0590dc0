"""Every metric against two listening tests: `python -m benchmarks.listeners`.

Runs the commands that docs/listener-study.md shows, prints its tables, and writes them and its
pictures back into the docs.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
import soundfile
from PIL import Image

import fastsimi
from fastsimi.evaluation import evaluate, threshold_shift
from fastsimi.plots.figure import new_figure, save_figure
from fastsimi.scoring.metric import Takes
from tests.speech import DATA

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "listener-study.md"
KJEMS, JORGENSEN = DATA / "listeners" / "kjems", DATA / "listeners" / "jorgensen"
METRICS = [name for name, metric in fastsimi.METRICS.items() if Takes.PAIR in metric.takes]
SCORE = f"--no-align --keep noise,snr_db,processing \\\n    -m {','.join(METRICS)}"

KJEMS_COMMANDS = f"""\
awk -F, 'NR == 2 {{ print "snr_db,score"; for (snr = -20; snr <= 5; snr += 2.5)
    printf "%g,%.12f\\n", snr, 1 / (1 + exp(4 * $3 * ($2 - snr))) }}' \\
    "$FASTSIMI_DATA/listeners/kjems/psychometric.csv" > listeners.csv
fastsimi mix "$FASTSIMI_DATA/listeners/kjems/clean.flac" -o kjems \\
    --noise "$FASTSIMI_DATA/listeners/kjems/noise.flac" --snr=-20:5:2.5
fastsimi score kjems/manifest.csv -o kjems.csv {SCORE}
fastsimi evaluate kjems.csv listeners.csv --on snr_db \\
    -o ranking.csv --plot kjems.png --save-mapping mapping.json
fastsimi srt kjems.csv --mapping mapping.json -o srt.csv"""

JORGENSEN_COMMANDS = f"""\
data="$FASTSIMI_DATA/listeners/jorgensen"
for t in 0.4 0.7 1.3 2.3; do cp "$data/simulatedimpulseresponses_${{t}}s.wav" $t.wav; done
mkdir sentences
python -c 'import sys, scipy.io, soundfile
for n, x in enumerate(scipy.io.loadmat(sys.argv[1])["sentenceArray"].ravel(), 1):
    soundfile.write(f"sentences/{{n}}.wav", x, 22050, "FLOAT")' \\
    "$data/Danish_CLUE_10sentence_samples_22kHz.mat"
fastsimi mix sentences -o jorgensen --seed 0 --noise speech-shaped --snr=-9:31:2 \\
    --room 0.4.wav --room 0.7.wav --room 1.3.wav --room 2.3.wav \\
    --subtract 0.5,1,2,4,8 --stft 512 1024
fastsimi score jorgensen/manifest.csv -o jorgensen.csv {SCORE}"""

SEEDS = range(3)
PLAIN_THRESHOLD_DB = -3.0
ADVANCE_S = 0.03


class Panel(NamedTuple):
    title: str
    experiment: str
    processing: str
    parameter: str


PANELS = [
    Panel("Spectral subtraction", "specsub_alpha", "subtract", "Over-subtraction factor"),
    Panel("Rooms", "reverb_T30_s", "room-", "Reverberation time (s)"),
    Panel("Rooms, 30 ms earlier", "reverb_T30_s", "advanced-room-", "Reverberation time (s)"),
]


def publish(picture):
    """Copy a picture into the docs, with a palette that keeps the file small."""
    with Image.open(picture) as image:
        small = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(DOCS / "images" / picture.name, optimize=True)


def run(commands, folder):
    """Run a block of the page in bash, with this Python and this checkout."""
    prelude = 'python() { "$PYTHON" "$@"; }; fastsimi() { python -m fastsimi "$@"; }\n'
    own = {"PYTHON": sys.executable, "PYTHONPATH": DOCS.parent, "FASTSIMI_DATA": DATA.resolve()}
    command = ["bash", "-ec", prelude + commands]
    subprocess.run(command, cwd=folder, env=os.environ | own, stdout=subprocess.DEVNULL, check=True)


def markdown(header, rows):
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def kjems(folder):
    run(KJEMS_COMMANDS, folder)
    publish(folder / "kjems.png")
    tables = folder / "kjems.csv", folder / "listeners.csv"
    others = (evaluate(*tables, on="snr_db", seed=seed).table for seed in range(1, 22))
    typical = pandas.concat(map(pandas.DataFrame, others)).groupby("metric")["cv_rmse"].median()
    ranking = pandas.read_csv(folder / "ranking.csv")
    ranking = ranking.merge(pandas.read_csv(folder / "srt.csv"), on="metric")
    header = ["Metric", "Pearson", "RMSE", "Tau", "RMSE, other folds", "RMSE, fitted"]
    header += ["a", "b", "SRT (dB)"]
    rows = [
        [
            f"`{row.metric}`",
            f"{row.cv_pearson:.4f}",
            f"{row.cv_rmse:.3f} [{row.cv_rmse_low:.3f}, {row.cv_rmse_high:.3f}]",
            f"{row.cv_kendall:.2f}",
            f"{typical[row.metric]:.3f}",
            f"{row.rmse:.3f}",
            *(f"{value:.1f}" for value in (row.a, row.b, row.srt_db)),
        ]
        for row in ranking.itertuples()
    ]
    return {"kjems-commands": f"```sh\n{KJEMS_COMMANDS}\n```", "kjems": markdown(header, rows)}


def predicted_shifts(seed):
    """Shifts in dB, a row for each kind of processing and a column for each metric."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(JORGENSEN_COMMANDS.replace("--seed 0", f"--seed {seed}"), folder)
        advance_rooms(folder / "jorgensen")
        run(f"fastsimi score jorgensen/advanced.csv -o advanced.csv {SCORE}", folder)
        scores = pandas.concat(pandas.read_csv(path) for path in folder.glob("*.csv"))
    means = scores.groupby(["processing", "snr_db"])[list(METRICS)].mean()
    plain = means.loc["none"]

    def shift(processing, metric):
        curves = plain[metric], means.loc[processing][metric]
        return threshold_shift(plain.index, *curves, plain_threshold_db=PLAIN_THRESHOLD_DB)

    kinds = sorted(scores["processing"].unique())
    return pandas.DataFrame({m: {kind: shift(kind, m) for kind in kinds} for m in METRICS})


def advance_rooms(folder):
    """Cut the head off each reverberant file, and list those files in advanced.csv."""
    rows = pandas.read_csv(folder / "manifest.csv")
    rows = rows[rows["processing"].str.startswith("room")]
    for name in rows["degraded"]:
        samples, fs = soundfile.read(folder / name)
        soundfile.write(folder / name, samples[round(ADVANCE_S * fs) :], fs, "PCM_24")
    rows["processing"] = "advanced-" + rows["processing"]
    rows.to_csv(folder / "advanced.csv", index=False)


def jorgensen(folder):
    runs = [predicted_shifts(seed) for seed in SEEDS]
    shifts = sum(runs) / len(runs)  # Undefined if it is with any seed.
    spread = shifts * 0 + np.ptp(runs, axis=0)
    measured = pandas.read_csv(JORGENSEN / "delta_srt.csv").query("parameter > 0")
    blocks = {"jorgensen-commands": f"```sh\n{JORGENSEN_COMMANDS}\n```"}
    figure = new_figure(10, 3.6)
    for axes, panel in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        heard = measured[measured["experiment"] == panel.experiment]
        kinds = [f"{panel.processing}{parameter:g}" for parameter in heard["parameter"]]
        table = shift_table(panel.parameter, heard, shifts.loc[kinds], spread.loc[kinds])
        blocks[panel.processing.strip("-")] = table
        draw_shifts(axes, panel, heard, shifts.loc[kinds])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    save_figure(figure, folder / "jorgensen.png")
    publish(folder / "jorgensen.png")
    return blocks


def shift_table(label, heard, shifts, spread):
    errors = shifts.sub(heard["delta_srt_dB"].to_numpy(), axis=0)
    rmse = (errors**2).mean(skipna=False) ** 0.5
    pairs = zip(heard["delta_srt_dB"], heard["std_dB"], strict=True)
    rows = [["**Listeners**", *(f"**{mean:+.1f}** ± {std:.1f}" for mean, std in pairs), "", ""]]
    for metric in rmse.sort_values(kind="stable").index:
        cells = ["never" if np.isnan(shift) else f"{shift:+.1f}" for shift in shifts[metric]]
        cells += ["" if np.isnan(v) else f"{v:.1f}" for v in (rmse[metric], spread[metric].max())]
        rows.append([f"`{metric}`", *cells])
    return markdown([label, *(f"{p:g}" for p in heard["parameter"]), "RMSE", "Spread"], rows)


def draw_shifts(axes, panel, heard, shifts):
    places = range(len(heard))
    for metric, marker in zip(shifts, "ov^<>sDPX" * 2, strict=False):
        axes.plot(places, shifts[metric], marker=marker, markersize=4, linewidth=1, label=metric)
    axes.errorbar(
        places,
        heard["delta_srt_dB"],
        heard["std_dB"],
        fmt="ko-",
        lw=2,
        capsize=3,
        label="listeners",
    )
    axes.set_xticks(places, [f"{parameter:g}" for parameter in heard["parameter"]])
    axes.set(title=panel.title, xlabel=panel.parameter, ylabel="Threshold shift (dB)")
    axes.grid(alpha=0.3)


def main():
    if not KJEMS.is_dir():
        sys.exit(f"{KJEMS} is missing: set FASTSIMI_DATA to the folder of the speech data")
    with tempfile.TemporaryDirectory() as folder:
        blocks = kjems(Path(folder)) | jorgensen(Path(folder))
    print(*blocks.values(), sep="\n\n")
    marked = re.compile(r"(<!-- (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(marked.sub(lambda m: f"{m[1]}{blocks[m[2]]}\n{m[3]}", page), encoding="utf-8")


if __name__ == "__main__":
    main()
