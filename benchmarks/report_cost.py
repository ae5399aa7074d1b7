"""What describing the cohort, explaining the model and drawing the report add to a study, in CPU time and rounds.

python benchmarks/report_cost.py STUDY.toml TABLE...
"""

import sys
import time

import wardlink
from wardlink_server.report.page import render_report

study, tables = wardlink.load_study(sys.argv[1]).model_dump(exclude_defaults=True), sys.argv[2:]


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def run(analyses, **changes):
    report = {"describe": analyses, "explain": analyses}
    return timed(lambda: wardlink.simulate(study | {"report": report} | changes, tables).results)


run(True, validation={"cross_site": False})  # imports and compiles
(bare, without), (full, with_them) = run(False), run(True)
page, drawing = timed(lambda: render_report(full))
print(f"without description and explanation: {without:.1f} s, {bare['rounds']} rounds")
print(f"with them: {with_them:.1f} s, {full['rounds']} rounds")
print(f"drawing {page.count('<figure>')} figures: {drawing:.2f} s, {len(page) / 1e6:.1f} MB")
print(f"added: {(with_them + drawing) / without - 1:.0%}")
