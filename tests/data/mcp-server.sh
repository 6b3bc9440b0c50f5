#!/bin/sh
# An MCP server on stdin and stdout. With the argument `new`, it speaks only revision 2026-07-28.
# `echo` gives back its request, `crash` exits, and `unlock` adds the tool `extra`.
# MORE_TOOLS is a number of further tools that it lists.
object='"inputSchema":{"type":"object"}'
tools='{"name":"echo","inputSchema":{"type":"object","required":["note","scale"],"properties":{"scale":{"type":"string","default":"css"},"note":{"type":["string","null"]}}}}'
tools="$tools"',{"name":"crash",'"$object"'},{"name":"unlock",'"$object"'}'
for number in $(seq "${MORE_TOOLS:-0}"); do
    tools="$tools"',{"name":"tool_'"$number"'","description":"Does a thing.",'"$object"'}'
done
about='"capabilities":{"tools":{"listChanged":true}},"instructions":"BE BRIEF"'

answer() { printf '{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",%s}}\n' "$id" "$1"; }
say() { answer '"content":[{"type":"text","text":"'"$1"'"}]'; }

while read -r request; do
    id=$(printf %s "$request" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case "${1:-old} $request" in
    old*'"initialize"'*) answer '"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"1"},'"$about" ;;
    new*'"server/discover"'*) answer '"supportedVersions":["2026-07-28"],"ttlMs":0,"cacheScope":"private",'"$about" ;;
    *'"tools/list"'*) answer '"tools":['"$tools"']' ;;
    *'"name":"echo"'*) say "$(printf %s "$request" | tr -d '"')" ;;
    *'"name":"crash"'*) echo 'out of luck' >&2; exit 1 ;;
    *'"name":"unlock"'*)
        tools="$tools"',{"name":"extra",'"$object"'}'
        echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
        say unlocked
        ;;
    *'"name":"extra"'*) say 'the extra tool' ;;
    *'"id":'*) printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}\n' "$id" ;;
    esac
done
