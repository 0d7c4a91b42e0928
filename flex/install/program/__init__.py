"""flex as an installed program: where install.sh puts it, and how it shares its name with the lexer generator."""
