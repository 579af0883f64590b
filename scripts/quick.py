"""Run the pipeline up to Table 1 on Syn1 and Syn2 with one seed, in a scratch workspace."""

import sys

from workspace import ROOT, committed_params, prepare, repro

WORKSPACE = ROOT / "build" / "quick"
DATASETS = ("syn1", "syn2")


def main() -> None:
    params = committed_params()
    prepare(WORKSPACE, {name: params["datasets"][name] for name in DATASETS}, seeds=params["seeds"][:1])
    if status := repro(WORKSPACE, "tabulate", preloaded=True).returncode:
        sys.exit(status)
    print(f"\n{(WORKSPACE / 'metrics/table1.md').read_text(encoding='utf-8')}")
    print(f"The tables and the figure are under {WORKSPACE.relative_to(ROOT)}/")


if __name__ == "__main__":
    main()
