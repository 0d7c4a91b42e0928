; What JavaScript and TypeScript share.

(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition name: (_) @name) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(pair key: (property_identifier) @name value: (function_expression)) @definition.method
(export_statement "default" @name value: [(arrow_function) (function_expression) (class)]) @definition.function
(assignment_expression
  left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function) (function_expression)]) @definition.function

; `const Row = memo(() => ...)`. Inside a function, the same shape is nearly always a value.
(export_statement
  (lexical_declaration
    (variable_declarator
      name: (identifier) @name
      value: (call_expression arguments: (arguments . [(arrow_function) (function_expression)]))) @definition.variable))
(program
  (lexical_declaration
    (variable_declarator
      name: (identifier) @name
      value: (call_expression
        function: (identifier)
        arguments: (arguments . [(arrow_function) (function_expression)]))) @definition.variable))

(call_expression function: [(identifier) (member_expression)] @call)
(new_expression constructor: [(identifier) (member_expression)] @call)

(import_statement . source: (_) @import.module)
(import_statement (import_clause (identifier) @import.default) source: (_) @import.module)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import.module)
(import_specifier name: (_) @import.name alias: (_)? @import.alias)
(export_specifier name: (_) @import.name alias: (_)? @import.alias)
(export_statement "*" @import.name source: (_) @import.module)
(export_statement (namespace_export (_) @import.alias) source: (_) @import.module)
(export_statement "default" @import.alias value: (identifier) @import.local)
(export_statement "default" @import.alias declaration: (_ name: (_) @import.local))
(call_expression function: (import) arguments: (arguments . (string) @import.module))
(call_expression
  function: (identifier) @_require
  arguments: (arguments . (string) @import.required)
  (#eq? @_require "require"))
