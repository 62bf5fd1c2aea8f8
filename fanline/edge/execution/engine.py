"""The one way in for HTTP, WebSockets and event streams: from a request to a checked operation."""

from operator import attrgetter

import strawberry
from cachetools import LRUCache
from graphql import get_variable_values

from fanline.base.errors import BadUserInput, FanlineError, QueryTooComplex
from fanline.edge.execution.documents import Document, check_document
from fanline.edge.execution.errors import Refused, errors_of, refuse_input
from fanline.edge.execution.operation import Operation
from fanline.edge.execution.persisted import PersistedQueries, digest_of
from fanline.edge.execution.requests import OperationRequest
from fanline.edge.execution.values import check_variables
from fanline.edge.execution.work import Work
from fanline.settings import Settings

MAX_VARIABLE_ERRORS = 10


class Engine:
    def __init__(self, schema: strawberry.Schema, settings: Settings) -> None:
        self.schema = schema
        self._settings = settings
        self._persisted = PersistedQueries()
        self._documents: LRUCache[str, Document] = LRUCache(
            settings.document_cache_bytes, attrgetter("size_bytes")
        )

    def prepare(self, request: OperationRequest, spent: Work | None = None) -> Operation:
        """Raises Refused unless the request is valid and within every limit. Adds to `spent`."""
        try:
            return self._prepare(request, spent or Work())
        except FanlineError as error:
            raise Refused(errors_of(error)) from None

    def _prepare(self, request: OperationRequest, spent: Work) -> Operation:
        definition = self._document_of(request, spent).definition(request.operation_name)
        given = request.variables or {}
        check_variables(given, self._settings.max_variable_depth, spent)
        variables = get_variable_values(
            self.schema._schema,
            definition.node.variable_definitions or (),
            given,
            max_errors=MAX_VARIABLE_ERRORS,
        )
        if isinstance(variables, list):
            raise refuse_input(variables[:MAX_VARIABLE_ERRORS])
        cost = definition.cost.total(variables.coerced)
        if cost > self._settings.max_cost:
            raise QueryTooComplex(
                f"The operation costs {cost}, and the limit is {self._settings.max_cost}. "
                "Ask for smaller pages, or nest fewer lists."
            )
        return Operation(
            self.schema, definition, variables, cost, spent, self._settings.max_response_bytes
        )

    def _document_of(self, request: OperationRequest, spent: Work) -> Document:
        digest = digest_of(request)
        if request.query:
            document = self._checked(request.query, spent)
            if digest is not None:
                self._persisted.remember(digest, request.query)
            return document
        if digest is None:
            raise BadUserInput("query", "The request has no query.")
        return self._checked(self._persisted.text_of(digest), spent)

    def _checked(self, text: str, spent: Work) -> Document:
        document = self._documents.get(text)
        if document is None:
            document = check_document(self.schema._schema, text, self._settings, spent)
            if document.size_bytes <= self._documents.maxsize:
                self._documents[text] = document
        return document
