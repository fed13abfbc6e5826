import numpy as np
import pandas as pd

from metaphoricity.tagging import novelty


def test_a_named_verb_is_matched_by_its_word_then_its_lemma():
    scored = pd.DataFrame(
        [(0, "saw", "see", 1), (0, "sees", "see", 2), (1, "gave", "give", 3), (2, None, None, None)],
        columns=["number", "word", "verb", "novelty"],
    )
    actual = novelty.select_named_uses(pd.Series(["Sees", "to be giving up", "run"]), scored)
    np.testing.assert_array_equal(actual["novelty"], [2, 3, np.nan])
    assert actual["verb"][:2].tolist() == ["see", "give"]
