import pytest

from shaderdelta.compiler.ir import format_module, validate
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import Configuration, configure
from shaderdelta.compiler.runner import Runner
from tests.compiler.passes.case_files import build, read_cases


@pytest.mark.parametrize("case", list(read_cases()), ids=lambda case: case.name)
def test_case(case):
    module = build(case.before)
    validate(module)
    configuration = Configuration(case.passes, configure(settings=case.knobs).knobs)
    runner = Runner(module, Knobs(configuration.knobs), validate_each_pass=True)

    runner.run(configuration.steps)

    assert format_module(module) == format_module(build(case.after))
    assert bool(runner.record.fired) == (case.after != case.before)
    assert not runner.record.warnings
    if case.refusal:
        assert case.refusal in [reason for reasons in runner.record.refused.values() for reason in reasons]
