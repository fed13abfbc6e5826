import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.pom_index.lexicon import add_percentiles
from metaphoricity.utils.stats import compute_spearman


def test_percentiles_by_hand():
    peers = pd.DataFrame({"occurrences": 100, "pom": np.arange(1, 21)})
    verbs = pd.DataFrame({"occurrences": [100, 100, 100, 100, 19, 100], "pom": [0.5, 15.5, 3, 99, 5, np.nan]})
    # 3 is above two of the twenty and equals one: 12.5, which rounds to even.
    np.testing.assert_array_equal(add_percentiles(verbs, peers)["pom_percentile"], [0, 75, 12, 100, np.nan, np.nan])
    assert add_percentiles(verbs, peers[:19])["pom_percentile"].isna().all()


@given(st.integers(0, 1000), st.floats(-1, 1))
def test_a_power_law_in_frequency_does_not_change_the_percentiles(seed, exponent):
    random = np.random.default_rng(seed)
    verbs = pd.DataFrame({"occurrences": random.permutation(5000)[:60] + 20, "pom": random.lognormal(size=60)})
    rescaled = verbs.assign(pom=verbs["pom"] * verbs["occurrences"] ** exponent)
    assert add_percentiles(rescaled, rescaled)["pom_percentile"].equals(add_percentiles(verbs, verbs)["pom_percentile"])


def test_the_lexicons_percentiles_do_not_follow_frequency():
    verbs = mp.pom().dropna(subset="pom_percentile")
    assert len(verbs) > 5000
    assert abs(compute_spearman(verbs["pom_percentile"], verbs["occurrences"])) < 0.05


def test_an_earlier_lexicon_gets_percentiles():
    earlier = mp.pom().drop(columns="pom_percentile")
    assert abs(mp.pom("obey", lexicon=earlier)["pom_percentile"][0] - mp.pom("obey")["pom_percentile"][0]) <= 1
