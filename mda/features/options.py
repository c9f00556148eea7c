"""The user's feature options, and the extractor that they give each method."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from mda.data.schema import InputSchema
from mda.errors import InputError
from mda.features.bag_of_words import BagOfWords, RawText
from mda.features.encoder import Encoder
from mda.features.extractor import FeatureExtractor
from mda.features.per_domain_vocabulary import PerDomainVocabulary
from mda.features.table import TableExtractor
from mda.features.union import FeatureUnion

_TEXT_SCHEMA = InputSchema.from_kind("text")


@dataclass(frozen=True)
class FeatureOptions:
    """The values of `--terms` and `--encoder`."""

    n_terms: int | None = None
    encoder: Encoder | None = None

    @classmethod
    def from_arguments(
        cls, n_terms: int | None, encoder: str | PathLike[str] | None, device: str
    ) -> "FeatureOptions":
        if n_terms is not None and n_terms < 1:
            raise InputError(f"A vocabulary needs at least one term, not {n_terms}.")
        return cls(n_terms, Encoder.from_pretrained(str(encoder), device) if encoder else None)

    def to_cli_options(self) -> dict[str, str]:
        """Return the equivalent command-line options, without their dashes."""
        values = {"terms": self.n_terms, "encoder": self.encoder and self.encoder.embedding.model}
        return {name: str(value) for name, value in values.items() if value}

    def build_extractor(
        self,
        requirements: Sequence[str],
        weighting: str,
        default_n_terms: int | None = None,
        schema: InputSchema = _TEXT_SCHEMA,
    ) -> FeatureExtractor:
        """Return the extractor of `schema`'s columns for a method with these `requirements`."""
        if schema.is_mixed:
            text = self.build_extractor(requirements, weighting, default_n_terms)
            return TableExtractor(text if schema.has_text else None)
        # Any other weighting declares that the numbers are term counts.
        if schema.is_tabular and weighting == "none" and "pairs" not in requirements:
            return TableExtractor()
        n_terms = self.n_terms or default_n_terms
        if "text" in requirements:  # Raw counts would be too weak a baseline.
            encoder = self.encoder if "encoder" in requirements else None
            return RawText(encoder or BagOfWords("tf-idf", n_terms))
        if self.encoder and self.n_terms:
            return FeatureUnion(BagOfWords(weighting, n_terms), self.encoder)
        if self.encoder:
            return self.encoder
        extractor_class = PerDomainVocabulary if "pairs" in requirements else BagOfWords
        return extractor_class(weighting, n_terms)

    def find_unmet_requirement(
        self,
        requirements: Sequence[str],
        schema: InputSchema,
        has_pairs: bool = False,
        is_multilingual: bool = False,
    ) -> str:
        """Return the reason why a method cannot use these features, or an empty string."""
        if schema.is_mixed and schema.has_text and {"text", "terms", "pairs"} & set(requirements):
            return "takes only text, and this table has other input columns too"
        if "text" in requirements and not schema.is_text:
            return "needs raw text, and this dataset has only features"
        if "images" in requirements and not schema.has_kind("image"):
            return "needs texts with images, and these have none"
        if "encoder" in requirements and not self.encoder:
            return "needs an encoder: pass --encoder MODEL"
        has_terms = schema.has_terms and not self.encoder
        splits_terms = "pairs" in requirements and (self.encoder or not has_pairs)
        if ("terms" in requirements or splits_terms) and not has_terms:
            return "needs columns that are terms, and these rows are dense"
        uses_encoder = self.encoder and ("text" not in requirements or "encoder" in requirements)
        uses_pairs = has_pairs and "pairs" in requirements
        if (has_pairs or is_multilingual) and not (uses_encoder or uses_pairs):
            return (
                "needs one feature space, and these domains are in different languages: pass a "
                "multilingual --encoder"
            )
        return ""
