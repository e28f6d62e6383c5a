"""The Language Server Protocol, over pygls."""

import asyncio
import re
from importlib.metadata import version

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from minimlir.ir.diagnostics import Diagnostic
from minimlir.ir.location import Location, Position
from minimlir.ir.registry import OPS

from .document import Document, documentation
from .names import Mention

_PAUSE_SECONDS = 0.02
"""Keys that come faster than this share one check."""
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
_WORD = re.compile(r"[%@^#!]?[\w$.]*")
_At = lsp.HoverParams | lsp.DefinitionParams | lsp.ReferenceParams | lsp.RenameParams


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("minimlir-lsp", version("minimlir"), lsp.TextDocumentSyncKind.Full)
        self.allow_unregistered = False
        self.documents: dict[str, Document] = {}

    def document(self, uri: str) -> Document:
        text, old = self.workspace.get_text_document(uri).source, self.documents.get(uri)
        if not old or old.text != text:
            self.documents[uri] = Document(text, self.allow_unregistered, old)
        return self.documents[uri]

    def offset(self, document: Document, at: lsp.Position) -> int:
        """Columns are in the client's units, which are UTF-16's unless it has asked for others."""
        source, number = document.source, min(at.line + 1, len(document.source.line_starts))
        column = lsp.Position(0, at.character)
        found = self.workspace.position_codec.position_from_client_units(
            [source.line(number)], column
        )
        return source.line_starts[number - 1] + found.character

    def range(self, document: Document, *offsets: int) -> lsp.Range:
        def position(offset: int) -> lsp.Position:
            place = Position(document.source, offset).place
            before = document.source.text[offset - place.column + 1 : offset]
            return lsp.Position(
                place.line - 1, self.workspace.position_codec.client_num_units(before)
            )

        return lsp.Range(*map(position, offsets))

    def mention(self, at: _At) -> tuple[Document, Mention | None]:
        document = self.document(at.text_document.uri)
        return document, document.names.at(self.offset(document, at.position))

    def mentions(self, at: _At) -> tuple[Document, list[Mention]]:
        """All of the name that is there."""
        document, mention = self.mention(at)
        return document, document.names.of(
            mention.definition
        ) if mention and mention.definition else []

    def locations(self, at: _At, document: Document, found: list[Mention]) -> list[lsp.Location]:
        uri = at.text_document.uri
        return [lsp.Location(uri, self.range(document, x.start, x.end)) for x in found]


server = Server()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
async def opened(params: lsp.DidOpenTextDocumentParams) -> None:
    await _check(params.text_document.uri, params.text_document.version)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
async def changed(params: lsp.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE_SECONDS)
    await _check(params.text_document.uri, params.text_document.version)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.documents.pop(uri := params.text_document.uri, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))


async def _check(uri: str, version: int) -> None:
    if server.workspace.get_text_document(uri).version != version:
        return
    document = server.document(uri)

    def extent(at: Location) -> lsp.Range:
        """An op with a written `loc` has lost its place in this text."""
        start = at.offset if isinstance(at, Position) else 0
        word = _WORD.match(document.source.text, start)
        return server.range(document, start, word.end() if word else start)

    def converted(found: Diagnostic) -> lsp.Diagnostic:
        places = ((lsp.Location(uri, extent(x.location)), x.message) for x in found.notes)
        return lsp.Diagnostic(
            extent(found.location),
            found.message,
            _SEVERITIES.get(found.severity, lsp.DiagnosticSeverity.Information),
            source="minimlir",
            related_information=[lsp.DiagnosticRelatedInformation(*each) for each in places],
        )

    found = [*map(converted, document.diagnostics)]
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found, version))


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(at: lsp.HoverParams) -> lsp.Hover | None:
    document, mention = server.mention(at)
    if not mention or not (text := document.hover(mention)):
        return None
    return lsp.Hover(_markdown(text), server.range(document, mention.start, mention.end))


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(at: lsp.DefinitionParams) -> list[lsp.Location]:
    document, found = server.mentions(at)
    return server.locations(at, document, [x for x in found if x.definition is x])


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def references(at: lsp.ReferenceParams) -> list[lsp.Location]:
    document, found = server.mentions(at)
    wanted = [x for x in found if at.context.include_declaration or x.definition is not x]
    return server.locations(at, document, wanted)


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def rename(at: lsp.RenameParams) -> lsp.WorkspaceEdit:
    document, found = server.mentions(at)
    if not found:
        raise JsonRpcInvalidParams("there is no value, block, symbol or alias here")
    name = found[0].text[0] + at.new_name.removeprefix(found[0].text[0])
    if fault := document.why_not_renamed(found, name):
        raise JsonRpcInvalidParams(f"cannot rename it to {name}: {fault}")
    edits = [lsp.TextEdit(x.range, name) for x in server.locations(at, document, found)]
    return lsp.WorkspaceEdit({at.text_document.uri: edits})


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def symbols(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    document, found = server.document(params.text_document.uri), []
    for x in document.names.mentions:
        if x.definition is x and x.text[0] in "@#!":
            op, extent = x.op.text if x.op else "alias", server.range(document, x.start, x.end)
            kind = lsp.SymbolKind.Function if "func" in op else lsp.SymbolKind.Variable
            found.append(lsp.DocumentSymbol(x.text, kind, extent, extent, op))
    return found


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["."]))
def complete(at: lsp.CompletionParams) -> lsp.CompletionList:
    """The dialects, or once one is typed, its ops."""
    document = server.document(at.text_document.uri)
    end = server.offset(document, at.position)
    typed = _WORD.findall(document.source.text[max(0, end - 100) : end] + "_")[-2][:-1]
    extent, (dialect, dot, _) = server.range(document, end - len(typed), end), typed.partition(".")
    names = {x if dot else x.partition(".")[0] for x in OPS if x.startswith(dialect + dot)}
    items = [
        lsp.CompletionItem(
            name,
            kind=lsp.CompletionItemKind.Function if dot else lsp.CompletionItemKind.Module,
            documentation=_markdown(documentation(OPS[name])) if dot else None,
            text_edit=lsp.TextEdit(extent, name),
        )
        for name in sorted(names)
    ]
    return lsp.CompletionList(not dot, items)
