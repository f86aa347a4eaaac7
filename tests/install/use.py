"""Uses an installed deadpan. `check.sh` runs it in a new environment, which has no pytest."""

import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import deadpan
from deadpan.worker.commands.cli import main

NOT_TO_IMPORT = (
    "deadpan.__main__",
    "deadpan.migrations.env",
    "deadpan.worker.files.parquet",
)
package = Path(deadpan.__file__).parent
assert package.is_relative_to(Path.cwd().resolve()), f"{package} is not the installed copy"
assert (package / "py.typed").exists()
assert (package / "worker/web/static/index.html").exists()

[verdict] = deadpan.load().score(["Yeah, because that worked so well last time."])
assert verdict.flagged and verdict.evidence.spans

for module in pkgutil.walk_packages(deadpan.__path__, "deadpan."):
    if not module.name.startswith(NOT_TO_IMPORT):
        import_module(module.name)
assert main(["replay", "--no-such-option"]) == 2

if "--lowest" in sys.argv:
    rows = [
        {"label": n % 2, "comment": f"{'Oh sure,' if n % 2 else 'I think'} bus {n} is late"}
        | {"author": f"user_{n % 9}", "subreddit": "buses"}
        for n in range(300)
    ]
    Path("rows").write_text("\n".join(map(json.dumps, rows)))
    Path("array.json").write_text(json.dumps(rows))
    Path("encoder.toml").write_text('[content]\ntype = "encoder"\nlayers = 1\nwidth = 16')
    for command in (
        "train rows --out cnn",
        "train rows --out encoder --recipe encoder.toml",
        "evaluate rows --history rows --model cnn --report report.html",
        "score array.json --out scored.parquet",
        "summary scored.parquet --report summary.html",
        "score --text Great. --model accurate",
    ):
        assert main(command.split()) == 0, command
