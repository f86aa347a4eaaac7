#!/usr/bin/env bash
# Train the shipped bundles further: `make models`. After an interruption, it goes on from there.
set -euo pipefail
data=$(realpath "$1")
cd "$(dirname "$0")/.."
work=build/models
shipped=deadpan/model/bundles

# The starting points are the bundles that were shipped when this run began.
mkdir -p $work
[ -d $work/start ] || cp -r $shipped $work/start
python -m recipes.join_grades "$data" $work/graded.csv

make_bundle() {
  local name=$1
  deadpan train "$data"/sarc/{train,extra-2015}.csv.gz $work/graded.csv \
    --stream "$data/threads/train.ndjson.xz" --recipe "recipes/$name.toml" \
    --from "$work/start/$name" --stages $work/stages --out "$work/$name"
  cp "$work/$name"/*.{json,safetensors} "$shipped/$name"
}

make_bundle cascade   # It learns from the shipped accurate.
make_bundle accurate  # The new cascade is its screen.
