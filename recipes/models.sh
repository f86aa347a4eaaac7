#!/usr/bin/env bash
# Remake the shipped bundles: `make models`. After an interruption, it goes on from where it was.
set -euo pipefail
data=$(realpath "$1")
cd "$(dirname "$0")/.."
work=build/models
shipped=deadpan/model/bundles

# The starting points. Those commits hold their recipes too.
mkdir -p $work/start
git archive bc319b0:$shipped accurate | tar -x -C $work/start
git archive 6b5408e:$shipped cascade | tar -x -C $work/start
python -m recipes.weigh_grades "$data/graded/train.csv.gz" $work/graded.csv

make_bundle() {
  local name=$1 start=$2
  deadpan train "$data"/sarc/{train,extra-2015}.csv.gz $work/graded.csv \
    --stream "$data/stream/train.ndjson.xz" --recipe "recipes/$name.toml" \
    --from "$start" --stages $work/stages --out "$work/$name"
  cp "$work/$name"/*.{json,safetensors} "$shipped/$name"
}

make_bundle accurate $work/start/accurate
make_bundle cascade $work/start/cascade    # It learns from accurate.
make_bundle accurate $work/start/accurate  # This only sets the cutoff of its new screen.
make_bundle large accurate
