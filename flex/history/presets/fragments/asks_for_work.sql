-- A slash command is a request like a prompt, unless it only tends the host and can be typed in the middle of a turn.
(type != 'command' OR (content GLOB '/*' AND substr(content, 2, instr(content || ' ', ' ') - 2) NOT IN (
    'add-dir', 'clear', 'compact', 'config', 'context', 'cost', 'effort', 'exit', 'export', 'fast', 'help', 'hooks',
    'login', 'mcp', 'model', 'permissions', 'quit', 'rename', 'resume', 'stats', 'status', 'theme', 'usage'
)))
