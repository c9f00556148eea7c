"""Training data reuses its term counts, with the same result as counting again."""

import numpy as np
import pytest

from mda.base.metadata import SampleMetadata
from mda.data.schema import InputSchema
from mda.features.bag_of_words import BagOfWords
from mda.features.per_domain_vocabulary import PerDomainVocabulary
from mda.features.views import get_terms
from mda.inference.training_data import extract_features


@pytest.mark.parametrize("extractor", [BagOfWords("tf-idf"), PerDomainVocabulary("counts")])
@pytest.mark.parametrize("new_texts", [[], ["w1 w2 unseen", "", "w3 w3"]])
def test_transform_equals_fitted_features(extractor, new_texts):
    random = np.random.default_rng(0)
    words = [f"w{index}" for index in range(20)]
    texts = [" ".join([*random.choice(words, 8), f"unique{row}"]) for row in range(60)]
    is_target = np.arange(60) >= 40
    y = np.where(is_target, -1, np.arange(60) % 2)
    metadata = SampleMetadata(~is_target, is_target, y, [0, 1])
    schema = InputSchema.from_kind("text")
    documents = random.permutation(np.array(texts[30:] + new_texts, object))
    for data in extract_features(extractor, np.array(texts, object), schema, metadata):
        assert "unique0" not in get_terms(data.views)
        expected = data.features(documents).toarray()
        np.testing.assert_array_equal(data.transform(documents).toarray(), expected)
