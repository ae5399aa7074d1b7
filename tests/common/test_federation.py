import asyncio

import pytest

import wardlink
from support import cohort, study_for
from wardlink_common.federation import Federation, drive
from wardlink_common.policy import Policy

FEDERATION = Federation(study_for(cohort()), {"a": 10}, Policy(), seed=0)


async def chain(name, length):
    return [await FEDERATION.total(f"{name}{step}") for step in range(length)]


def test_nested_jobs_share_rounds_in_call_order():
    rounds = []

    def ask(questions):
        rounds.append(list(questions))
        return [question.upper() for question in questions]

    job = FEDERATION.gather([chain("a", 1), FEDERATION.gather([chain("b", 3), chain("c", 0)]), chain("d", 2)])
    assert drive(job, ask) == [["A0"], [["B0", "B1", "B2"], []], ["D0", "D1"]]
    assert rounds == [["a0", "b0", "d0"], ["b1", "d1"], ["b2"]]


def test_an_error_in_one_job_ends_the_study():
    async def failing():
        await chain("a", 1)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        drive(FEDERATION.gather([failing(), chain("b", 5)]), lambda questions: questions)


def test_a_study_runs_inside_a_running_event_loop():
    async def notebook_cell():
        table = cohort()
        return wardlink.simulate(study_for(table, use=["cox"]), table, site_column="site")

    assert asyncio.run(notebook_cell()).results["weights"] == {"cox": 1}
