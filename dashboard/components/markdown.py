"""Shows the Markdown that reports write. Only the elements listed here can come of it: no link, image or raw HTML."""

from typing import Any

from dash import html
from dash.development.base_component import Component
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable("table").disable(["link", "image", "autolink"])
_CONTAINERS: dict[str, Any] = {
    "paragraph": html.P,
    "heading": html.H3,
    "strong": html.B,
    "em": html.Em,
    "bullet_list": html.Ul,
    "ordered_list": html.Ol,
    "list_item": html.Li,
    "table": html.Table,
    "thead": html.Thead,
    "tbody": html.Tbody,
    "tr": html.Tr,
    "th": html.Th,
    "td": html.Td,
}
_DIFF_LINES = {"+": "added", "-": "removed", "<": "moved", ">": "moved", "@": "quiet"}


def from_markdown(text: str) -> Component:
    return html.Div(_children(SyntaxTreeNode(_PARSER.parse(text))), className="markdown")


def _children(node: SyntaxTreeNode) -> list[Any]:
    return [part for child in node.children for part in _convert(child)]


def _convert(node: SyntaxTreeNode) -> list[Any]:
    if container := _CONTAINERS.get(node.type):
        return [container(_children(node), className="number" if "right" in str(node.attrs.get("style")) else None)]
    match node.type:
        case "text":
            return [node.content]
        case "softbreak" | "hardbreak":
            return [" "]
        case "html_inline" if node.content == "<br>":  # how a table's cell gets several lines
            return [html.Br()]
        case "code_inline":
            return [html.Code(node.content)]
        case "fence" if node.info == "diff":
            return [
                html.Pre([html.Div(line, className=_DIFF_LINES.get(line[:1])) for line in node.content.splitlines()])
            ]
        case "fence" | "code_block":
            return [html.Pre(node.content)]
    return _children(node)
