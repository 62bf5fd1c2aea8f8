"""Parses, measures and validates a document, once for all who send the same text."""

from dataclasses import dataclass, field
from typing import Any

from graphql import (
    DocumentNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLSchema,
    NoFragmentCyclesRule,
    OperationDefinitionNode,
    OverlappingFieldsCanBeMergedRule,
    Source,
    ValidationContext,
    parse,
    specified_rules,
    validate,
)
from graphql.execution.collect_fields import FragmentDetails
from graphql.validation.rules import overlapping_fields_can_be_merged
from graphql.validation.rules.overlapping_fields_can_be_merged import RuleContext
from strawberry.schema.validation_rules.maybe_null import MaybeNullValidationRule

from fanline.base.errors import BadUserInput, QueryTooComplex
from fanline.edge.execution import work
from fanline.edge.execution.compiled import Plan
from fanline.edge.execution.complexity import Measurer, Measures, TooDeep
from fanline.edge.execution.cost import Cost
from fanline.edge.execution.errors import refuse_input
from fanline.edge.execution.values import StorableLiteralsRule
from fanline.edge.execution.work import Work
from fanline.settings import Settings

RULES = (*specified_rules, MaybeNullValidationRule, StorableLiteralsRule)
# Each error costs a search for "Did you mean", and nobody reads a hundred.
MAX_VALIDATION_ERRORS = 10
# Checking that fields can merge is quadratic. graphql-core's own budget lets it take a second.
MERGING_BUDGET = overlapping_fields_can_be_merged.MAX_COMPLEXITY_BUDGET = 30_000

# Enough for every combination of three conditions. More still work, compiled again as needed.
PLANS_PER_OPERATION = 8
# What a document can come to hold, as tracemalloc measures it.
BYTES_PER_CHARACTER = 8
BYTES_PER_TOKEN = 700
BYTES_PER_PLANNED_SELECTION = 700


@dataclass(slots=True, eq=False)
class Definition:
    """One operation of a checked document."""

    node: OperationDefinitionNode
    fragment_nodes: dict[str, FragmentDefinitionNode]
    fragments: dict[str, FragmentDetails]
    cost: Cost
    conditions: tuple[str, ...]
    longest_alias: int
    selections: int
    plans: dict[tuple[bool | None, ...], Plan] = field(default_factory=dict)


@dataclass(slots=True)
class Document:
    definitions: dict[str | None, Definition]
    size_bytes: int

    def definition(self, name: str | None) -> Definition:
        if not name and len(self.definitions) == 1:
            return next(iter(self.definitions.values()))
        if name in self.definitions:
            return self.definitions[name]
        if name:
            raise BadUserInput("operationName", f"The document has no operation named {name!r}.")
        raise BadUserInput("operationName", "The document has several operations: name one.")


def check_document(schema: GraphQLSchema, text: str, settings: Settings, spent: Work) -> Document:
    tree = _parse(text, settings, spent)
    nodes = [node for node in tree.definitions if isinstance(node, OperationDefinitionNode)]
    fragment_nodes = {
        node.name.value: node
        for node in tree.definitions
        if isinstance(node, FragmentDefinitionNode)
    }
    measurer = Measurer(schema, fragment_nodes, settings)
    try:
        measures = [measurer.measure(node) for node in nodes]
    except TooDeep:
        if fragment_nodes and (cycles := validate(schema, tree, [NoFragmentCyclesRule], 1)):
            raise refuse_input(cycles[:1]) from None
        raise
    finally:
        spent.done += measurer.selections * work.SELECTION
    _validate(schema, tree, spent)

    fragments = {name: FragmentDetails(node) for name, node in fragment_nodes.items()}
    definitions = {
        node.name.value if node.name else None: Definition(
            node,
            fragment_nodes,
            fragments,
            measured.cost,
            tuple(measured.conditions),
            measured.longest_alias,
            measurer.selections,
        )
        for node, measured in zip(nodes, measures, strict=True)
    }
    return Document(definitions, _size_bytes(text, tree, measurer.selections, measures))


def _parse(text: str, settings: Settings, spent: Work) -> DocumentNode:
    if len(text) > settings.max_body_bytes:
        raise QueryTooComplex(f"The document is longer than {settings.max_body_bytes} characters.")
    source = Source(text)
    spent.done += len(text) * work.CHARACTER
    try:
        tree = parse(source, max_tokens=settings.max_tokens, allow_empty_selection_sets=False)
    except GraphQLError as error:
        spent.done += min(len(text), settings.max_tokens) * work.PARSED_TOKEN
        if error.message.startswith("Syntax Error: Document contains more than"):
            raise QueryTooComplex(f"The document has over {settings.max_tokens} tokens.") from None
        if "nested too deeply" in error.message:
            raise QueryTooComplex("The document nests too deeply.") from None
        raise refuse_input([error]) from None
    # graphql-core counts lines through the whole text for every error, and one request can have
    # thousands. `place_of` reads a token's own line instead.
    source.body = ""
    _unlink_tokens(tree)
    spent.done += tree.token_count * work.PARSED_TOKEN
    return tree


def _unlink_tokens(tree: DocumentNode) -> None:
    """They point at each other, so a dropped document would wait for a full garbage collection."""
    token = tree.loc.end_token if tree.loc else None
    while token:
        token.prev, token.next, token = None, None, token.prev


def _validate(schema: GraphQLSchema, tree: DocumentNode, spent: Work) -> None:
    merging = RuleContext()

    def merging_rule(context: ValidationContext) -> OverlappingFieldsCanBeMergedRule:
        """The stock rule, with its budget where it can be read."""
        rule = OverlappingFieldsCanBeMergedRule(context)
        rule.rule_context = merging
        return rule

    rules: list[Any] = [
        merging_rule if rule is OverlappingFieldsCanBeMergedRule else rule for rule in RULES
    ]
    spent.done += tree.token_count * work.VALIDATED_TOKEN
    try:
        errors = validate(schema, tree, rules, MAX_VALIDATION_ERRORS)
    finally:
        spent.done += (MERGING_BUDGET - merging.remaining_complexity_budget) * work.MERGING_STEP
    spent.done += len(errors) * work.MISTAKE
    if len(errors) == 1 and "Validation aborted" in errors[0].message:
        raise QueryTooComplex("The document's fields and fragments overlap or nest too much.")
    if errors:
        raise refuse_input(errors[:MAX_VALIDATION_ERRORS])


def _size_bytes(text: str, tree: DocumentNode, selections: int, measures: list[Measures]) -> int:
    conditions = max(len(measured.conditions) for measured in measures)
    plans: int = min(PLANS_PER_OPERATION, 3**conditions)  # True, false or null.
    return (
        len(text) * BYTES_PER_CHARACTER
        + tree.token_count * BYTES_PER_TOKEN
        + selections * plans * BYTES_PER_PLANNED_SELECTION
    )
