"""Time each workload beside its peers, print Markdown tables, and save them with a chart."""

import argparse
import os
import sys
import time
import traceback
from pathlib import Path

from benchmarks import bounds, eager, fit, jit, peak, report, waits, wide, width
from benchmarks.timer import Comparison

TABLES = {
    "Against floors and targets": eager.ROWS + fit.ROWS + jit.ROWS,
    "Other shapes and interfaces": wide.ROWS,
    "The same, ten times larger": wide.LARGE_ROWS,
    "Network width": width.ROWS,
    "Share of the machine's peak": peak.ROWS,
    "Time and memory at two sizes": bounds.ROWS,
    "Waits": waits.ROWS,
}


def main() -> int:
    names = [row.name for rows in TABLES.values() for row in rows]
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"Rows: {', '.join(names)}."
    )
    parser.add_argument("rows", nargs="*", help="names or prefixes, such as fit.xor or jit")
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder to save in")
    options = parser.parse_args()
    for prefix in options.rows:
        if not any(name.startswith(prefix) for name in names):
            parser.error(f"no row starts with {prefix!r}; the rows are {', '.join(names)}")

    # Installed packages have their bytecode, so no fresh process should be timed compiling source.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.monotonic()
    parts, judged, failed = [report.setting()], [], []
    print(parts[0])
    for title, rows in TABLES.items():
        lines = []
        for row in rows:
            if row.name.startswith(tuple(options.rows) or ""):
                print(f"{time.monotonic() - start:4.0f} s  {row.name}", file=sys.stderr)
                try:
                    lines += row.measure()
                except Exception:  # one broken row should not cost the whole run
                    traceback.print_exc()
                    failed.append(row.name)
        if lines:
            parts.append(f"### {title}\n\n{report.table(lines)}")
            if rows is width.ROWS:
                parts[-1] += f"\n\n{width.crossovers(lines)}"
            print(f"\n{parts[-1]}\n", flush=True)
            judged += filter(_has_goal, lines)
    if failed:
        parts.append(f"**Failed:** {', '.join(failed)}.")
        print(parts[-1])

    # A subset gets its own files, so that it does not replace a full run's.
    stem = options.out / ("benchmarks-subset" if options.rows else "benchmarks")
    options.out.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    if judged:
        report.chart(judged, stem.with_suffix(".svg"))
    print(f"Saved as {stem}.md" + f" and {stem}.svg" * bool(judged), file=sys.stderr)
    return bool(failed)


def _has_goal(line: object) -> bool:
    return isinstance(line, Comparison) and bool(line.ratio and (line.floor or line.target))


if __name__ == "__main__":
    sys.exit(main())
