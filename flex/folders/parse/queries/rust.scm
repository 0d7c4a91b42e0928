(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type
(macro_definition name: (_) @name) @definition.macro
(mod_item name: (_) @name body: (_)) @definition.namespace
(impl_item
  type: [
    (type_identifier) @name
    (primitive_type) @name
    (scoped_type_identifier name: (_) @name)
    (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
    (reference_type type: [(type_identifier) @name (primitive_type) @name (generic_type type: (_) @name)])
  ]) @definition.impl

(call_expression function: [(identifier) (field_expression) (scoped_identifier)] @call)
(generic_function function: (_) @call)
(macro_invocation macro: (_) @call)
; A macro's arguments are not parsed, so a call in them is only a name before a bracket.
(token_tree (identifier) @call . (token_tree . "("))

(use_declaration argument: (_) @import.tree)
