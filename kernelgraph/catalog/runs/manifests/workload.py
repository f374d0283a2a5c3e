"""WorkloadCase and WorkloadSuite: the inputs that an operation is measured on."""

from typing import Literal

from kernelgraph.catalog.runs.manifests.base import (
    Artifact,
    ByToken,
    Count,
    Digest,
    Integer,
    ListOf,
    Manifest,
    Model,
    NonEmpty,
    NonNegative,
    Number,
    PositiveCount,
    Ratio,
    Text200,
    Text500,
    Token,
)

# A scalar must be a number, so a word is stored as its hash, with its text in `metadata.labels`.
WORD_DTYPE = "text"
SpecialValuePolicy = Literal["reject", "exact_match", "ignore"]


class TensorData(Model):
    generator: Token
    seed: Count | None = None
    parameters: ByToken[Number] | None = None
    artifact: Artifact | None = None


class Tensor(Model):
    shape: NonEmpty[Count]
    dtype: Token
    strides: ListOf[Integer] | None = None
    alignment_bytes: PositiveCount | None = None
    data: TensorData | None = None


class Scalar(Model):
    dtype: Token
    value: Number


class Tolerance(Model):
    comparator: Token
    max_absolute_error: NonNegative | None = None
    max_relative_error: NonNegative | None = None
    required_matched_ratio: Ratio | None = None
    nan_policy: SpecialValuePolicy | None = None
    infinity_policy: SpecialValuePolicy | None = None


class CaseSpec(Model):
    operation_spec_digest: Digest
    axes: ByToken[Integer]
    tensors: ByToken[Tensor]
    scalars: ByToken[Scalar] | None = None
    correctness: Tolerance


class WorkloadCase(Manifest):
    kind: Literal["WorkloadCase"]
    spec: CaseSpec


class SuiteCase(Model):
    external_id: Text200
    axes: ByToken[Integer]


class SuiteCorrectness(Model):
    comparator: Token
    description: Text500 | None = None


class Aggregation(Model):
    metric: Token
    statistic: Token


class SuiteSpec(Model):
    operation_spec_digest: Digest
    cases: NonEmpty[SuiteCase]
    correctness: SuiteCorrectness
    aggregation: Aggregation


class WorkloadSuite(Manifest):
    kind: Literal["WorkloadSuite"]
    spec: SuiteSpec
