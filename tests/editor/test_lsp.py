"""minimlir-lsp, through a real client."""

import re
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from minimlir.editor.document import Document
from minimlir.ir.registry import all_ops

ROOT, URI = Path(__file__).parents[2], "file:///a.mlir"
FILE = lsp.TextDocumentIdentifier(URI)
TEXT = """!row = memref<4xf32, strided<[2], offset: 1>>
func.func @f(%A: memref<9xf32> {llvm.noalias}, %n: index) -> f32 {
  %odd = memref.subview %A[1] [4] [2] : memref<9xf32> to !row
  %zero = arith.constant {note = "😀"} 0.0 : f32  %one = arith.constant 1 : index
  %sum:2 = scf.for %i = %one to %n step %one iter_args(%x = %zero, %y = %zero) -> (f32, f32) {
    %v = func.call @at(%odd, %i) : (!row, index) -> f32
    scf.yield %v, %x : f32, f32
  }
  cf.br ^end(%sum#1 : f32)
^end(%x: f32):
  return %x : f32
}
func.func private @at(%A: !row, %i: index) -> f32 {
  %v = memref.load %A[%i] : !row
  return %v : f32
}"""
BROKEN = TEXT.replace("  cf.br", "  %half = arith.addf %sum#0, \n  cf.br")
SERVER = ["minimlir-lsp", f"--load={ROOT / 'examples/plugin.py'}"]


@pytest_lsp.fixture(config=pytest_lsp.ClientServerConfig(server_command=SERVER))
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities))
    item = lsp.TextDocumentItem(URI, "mlir", 0, TEXT)
    lsp_client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
    await lsp_client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    yield
    await lsp_client.shutdown_session()


async def type_in(client, text):
    """Gives the diagnostics."""
    change = lsp.TextDocumentContentChangeWholeDocument(text)
    version = lsp.VersionedTextDocumentIdentifier(version=len(text), uri=URI)
    client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, [change]))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return client.diagnostics[URI]


def at(text, start):
    """The position, in UTF-16, of the first place that starts so."""
    *above, last = text[: text.index(start)].split("\n")
    return lsp.Position(len(above), len(last.encode("utf-16-le")) // 2)


async def hover(client, text, start):
    found = await client.text_document_hover_async(lsp.HoverParams(FILE, at(text, start)))
    return found.contents.value


@pytest.mark.asyncio
async def test_diagnostics_come_and_go(client):
    assert not client.diagnostics[URI]
    text = TEXT.replace("1 : index", "1 : i32")
    (found,) = await type_in(client, text)
    assert "%one is used as index" in found.message and found.range.start == at(text, "%one to")
    assert found.related_information[0].location.range.start == at(text, "%one = ")
    parts = await type_in(client, "\ufefftoy.nothing\r\n// -----\r\n%x = arith.addi\r\n")
    assert [each.range.start.line for each in parts] == [0, 2]
    assert not await type_in(client, (ROOT / "examples/plugin.mlir").read_text())


@pytest.mark.asyncio
async def test_definitions_references_and_symbols_outlast_a_half_typed_line(client):
    for text in BROKEN, TEXT:
        assert len(await type_in(client, text)) == (text is BROKEN)
        for use, wanted in {
            "%one to": "%one = ",
            "%i) :": "%i = ",
            "%i]": "%i: ",
            "%x : f32, ": "%x = ",
            "%x : f32\n": "%x: ",
            "%sum#1": "%sum:2",
            "@at(%odd": "@at(%A",
            "^end(%sum": "^end(%x",
            "!row, index": "!row =",
        }.items():
            where = lsp.DefinitionParams(FILE, at(text, use))
            (found,) = await client.text_document_definition_async(where)
            assert found.range.start == at(text, wanted), use
        where = lsp.ReferenceParams(lsp.ReferenceContext(False), FILE, at(text, "%A: !row"))
        (found,) = await client.text_document_references_async(where)
        assert found.range.start == at(text, "%A[%i]")
        symbols = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(FILE))
        assert [each.name for each in symbols] == ["!row", "@f", "@at"]


@pytest.mark.asyncio
async def test_rename_changes_one_name_and_refuses_a_clash(client):
    def rename(name):
        where = lsp.RenameParams(text_document=FILE, position=at(TEXT, "%sum#1"), new_name=name)
        return client.text_document_rename_async(where)

    edits = (await rename("total")).changes[URI]
    assert [(x.range.start, x.new_text) for x in edits] == [
        (at(TEXT, start), "%total") for start in ("%sum:2", "%sum#1")
    ]
    for name, message in ("%odd", "redefinition"), ("a b", "not a name"):
        with pytest.raises(JsonRpcException, match=message):
            await rename(name)


@pytest.mark.asyncio
async def test_hover_explains_ops_values_and_views(client):
    for text in TEXT, BROKEN:
        await type_in(client, text + "\n" * (text is TEXT))
        assert "**scf.for**" in await hover(client, text, "scf.for")
        assert "%i : index" in await hover(client, text, "%i) :")
        view = await hover(client, text, "%odd, ")
        assert re.search(r"strides +\[2\]", view) and "odd = A[1::2]" in view, view


@pytest.mark.asyncio
async def test_op_names_are_completed(client):
    async def complete(typed):
        await type_in(client, text := f"func.func @f() {{\n  %x = {typed}")
        where = lsp.CompletionParams(FILE, lsp.Position(1, len(text.split("\n")[1])))
        return {x.label: x for x in (await client.text_document_completion_async(where)).items}

    assert "memref.subview" in await complete("memref.sub")
    assert {*await complete("mem")} == {"memref"} and not await complete("%ar")
    assert "a row of floats" in (await complete("toy."))["toy.scale"].documentation.value


def test_names_resolve_as_the_parser_has_them():
    """In the project's own programs, every value has its definition, whose type is shown."""
    all_ops()
    files = sorted((ROOT / "tests/lit/lowering").rglob("*.mlir"))[::3]
    documents = (Document(path.read_text(), True, None) for path in files)
    valid = [document for document in documents if not document.diagnostics]
    for document in valid:
        for mention in document.names.mentions:
            if mention.text.startswith("%") and "loc(" not in document.text:
                assert f"\n{mention.text}" in document.hover(mention), document.text[
                    mention.start - 200 : mention.end
                ]
    assert len(valid) > 20
