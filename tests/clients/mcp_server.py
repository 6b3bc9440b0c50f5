"""An MCP server on the official SDK.

mcp_server.py               It speaks over stdio.
mcp_server.py PORT          It speaks HTTP on that port.
mcp_server.py --after FIFO  It speaks over stdio, but only once something has been written to the FIFO.
"""

import sys
from typing import Annotated

from mcp.server import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("shop")


# The pattern, the long length limit and the recursion are all there for the agent to simplify.
class Item(BaseModel):
    sku: Annotated[str, Field(pattern=r"\d+", max_length=5000)]
    parts: list["Item"] | None = None


@server.tool()
def price(item: Item, count: int = 1) -> str:
    """Gives the price of an item."""
    return f"{item.sku} costs {count * 7}"


@server.tool()
def dump(size: int) -> str:
    """Gives this many lines."""
    return "a line\n" * size


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--after", fifo]:
            with open(fifo) as gate:
                gate.read()
            server.run()
        case [port]:
            server.run("streamable-http", port=int(port))
        case _:
            server.run()
