#!/usr/bin/env bash
# Remake both shipped bundles: `make models`. After an interruption, it goes on from where it was.
set -euo pipefail
data=$(realpath "$1")
cd "$(dirname "$0")/.."
work=build/models
shipped=deadpan/model/bundles

# The starting points learnt from /s markers alone. That commit holds their recipes too.
mkdir -p $work/start
git archive bc319b0:$shipped accurate cascade | tar -x -C $work/start
python -m recipes.weigh_grades "$data/graded/train.csv.gz" $work/graded.csv

make_bundle() {
  deadpan train "$data"/sarc/{train,extra-2015}.csv.gz $work/graded.csv \
    --stream "$data/stream/train.ndjson.xz" --recipe "recipes/$1.toml" --from "$work/start/$1" \
    --stages $work/stages --out "$work/$1"
  cp "$work/$1"/*.{json,safetensors} "$shipped/$1"
}

make_bundle accurate
make_bundle cascade   # It learns from accurate.
make_bundle accurate  # Its stages are finished, so this only sets the cutoff of its new screen.
