(function_signature name: (_) @name) @definition.function
(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(type_alias_declaration name: (_) @name) @definition.type
(enum_declaration name: (_) @name) @definition.enum
(internal_module name: (_) @name) @definition.namespace
(module name: (_) @name) @definition.namespace
(class_body (method_signature name: (_) @name) @definition.method)
(interface_body (method_signature name: (_) @name) @definition.method)
(abstract_method_signature name: (_) @name) @definition.method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(class_declaration name: (_) @name (class_heritage (extends_clause value: (_) @base))) @definition.class
(abstract_class_declaration name: (_) @name (class_heritage (extends_clause value: (_) @base))) @definition.class

(import_require_clause (identifier) @import.alias source: (_) @import.module)
