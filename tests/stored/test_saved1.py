"""What `minimlir.save` wrote in format 1. The file in saved1/ must never be made again."""

from pathlib import Path

import numpy as np
import pytest

import minimlir
from minimlir.jit.program import Options


def test_it_opens_with_its_weights_options_and_source():
    library = minimlir.load(Path(__file__).parent / "saved1" / "library.minimlir")
    assert library.weigh(x=np.full(128, 2, "f")).tolist() == [*range(0, 256, 2)]
    assert library.weigh._caller._variants.program.options == Options(threads=1, fastmath=True)
    with pytest.raises(minimlir.Error, match=r"(?s)7:3: error: .*cf.assert %ok"):
        library.check(False)
