(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
(class_declaration name: (_) @name (class_heritage [(identifier) (member_expression)] @base)) @definition.class
