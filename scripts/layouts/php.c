// Prints one row of src/runtimes/php/layouts.inc, and checks what bpf_frames.h takes to be the same in every version.

#include <php.h>
#include <stdio.h>
#include <zend_generators.h>

#include "../../src/runtimes/php/bpf_layout.h"

#undef printf

#define SAME(ours, our_field, theirs, their_field) \
  _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field), #their_field " has moved")
SAME(php_execute_data, opline, zend_execute_data, opline);
SAME(php_execute_data, func, zend_execute_data, func);
SAME(php_execute_data, this_object, zend_execute_data, This.value);
SAME(php_execute_data, call_info, zend_execute_data, This.u1.type_info);
SAME(php_execute_data, prev_execute_data, zend_execute_data, prev_execute_data);
SAME(php_function, type, zend_op_array, type);
SAME(php_function, fn_flags, zend_op_array, fn_flags);
SAME(php_function, function_name, zend_op_array, function_name);
SAME(php_function, scope, zend_op_array, scope);
SAME(php_op, extended_value, zend_op, extended_value);
SAME(php_op, lineno, zend_op, lineno);
SAME(php_op, opcode, zend_op, opcode);
_Static_assert(sizeof(struct php_op) == sizeof(zend_op), "an op has another size");
_Static_assert(offsetof(zend_op_array, line_start) == offsetof(zend_op_array, filename) + 8 &&
                   offsetof(zend_op_array, line_end) == offsetof(zend_op_array, filename) + 12,
               "the lines no longer follow the file's name");
_Static_assert(PHP_STRING_LENGTH == offsetof(zend_string, len) && PHP_STRING_TEXT == offsetof(zend_string, val) &&
                   PHP_CLASS_NAME == offsetof(zend_class_entry, name),
               "a name has moved");
_Static_assert(PHP_INTERNAL_FUNCTION == ZEND_INTERNAL_FUNCTION && PHP_USER_FUNCTION == ZEND_USER_FUNCTION &&
                   PHP_EVAL_CODE == ZEND_EVAL_CODE && PHP_IS_OBJECT == IS_OBJECT && PHP_CALL_TOP == ZEND_CALL_TOP &&
                   PHP_CALL_GENERATOR == ZEND_CALL_GENERATOR && PHP_ACC_CLOSURE == ZEND_ACC_CLOSURE &&
                   PHP_ACC_FAKE_CLOSURE == ZEND_ACC_FAKE_CLOSURE &&
                   PHP_ACC_TRAMPOLINE == ZEND_ACC_CALL_VIA_TRAMPOLINE && PHP_OP_INCLUDE == ZEND_INCLUDE_OR_EVAL &&
                   PHP_OP_YIELD_FROM == ZEND_YIELD_FROM && PHP_HYBRID_VM == ZEND_VM_KIND_HYBRID &&
                   PHP_EVAL == ZEND_EVAL && PHP_INCLUDE == ZEND_INCLUDE && PHP_INCLUDE_ONCE == ZEND_INCLUDE_ONCE &&
                   PHP_REQUIRE == ZEND_REQUIRE && PHP_REQUIRE_ONCE == ZEND_REQUIRE_ONCE,
               "a constant has changed");

int main(void) {
  printf("{%d, {%zu, %zu, %zu, %zu, %zu, %zu, %zu}},\n", PHP_VERSION_ID / 100,
         offsetof(zend_executor_globals, current_execute_data), offsetof(zend_op_array, last),
         offsetof(zend_op_array, opcodes), offsetof(zend_op_array, filename), offsetof(zend_internal_function, handler),
         offsetof(zend_generator, execute_data), offsetof(zend_generator, node.parent));
  return 0;
}
