import subprocess
from pathlib import Path

import pytest

SUITE = Path(__file__).with_name("lit")


@pytest.mark.parametrize("folder", sorted(p.name for p in SUITE.glob("[a-z]*") if p.is_dir()))
def test_lit(folder):
    run = subprocess.run(["lit", "-sv", SUITE / folder], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
