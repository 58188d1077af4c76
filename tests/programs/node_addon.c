// A native addon whose function `callBack` works for a while, and then calls its argument. Node-API is a stable ABI, so
// these declarations serve in place of its header.

#include <stddef.h>
#include <time.h>

typedef void* handle;
int napi_get_cb_info(handle env, handle info, size_t* count, handle* arguments, handle* self, void** data);
int napi_call_function(handle env, handle self, handle function, size_t count, handle* arguments, handle* result);
int napi_create_function(handle env, const char* name, size_t length, handle (*)(handle, handle), void*,
                         handle* result);
int napi_set_named_property(handle env, handle object, const char* name, handle value);

__attribute__((noinline)) static void addon_work(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) {
    for (volatile int count = 0; count < 100000; ++count) continue;
  }
}

static handle addon_call_back(handle env, handle info) {
  size_t count = 1;
  handle function = NULL;
  handle self = NULL;
  handle result = NULL;
  napi_get_cb_info(env, info, &count, &function, &self, NULL);
  addon_work();
  napi_call_function(env, self, function, 0, NULL, &result);
  return result;
}

handle napi_register_module_v1(handle env, handle exports) {
  handle function = NULL;
  napi_create_function(env, NULL, 0, addon_call_back, NULL, &function);
  napi_set_named_property(env, exports, "callBack", function);
  return exports;
}
