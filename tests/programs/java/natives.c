// The native methods of Scenes.java. As an agent, it makes the VM pass for one of a future version.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <string.h>

__attribute__((noinline)) void call_java(JNIEnv* env, jclass scenes) {
  (*env)->CallStaticVoidMethod(env, scenes, (*env)->GetStaticMethodID(env, scenes, "calledBack", "()V"));
  __asm__ volatile("");
}

__attribute__((noinline)) void spin_in_c(void) {
  for (volatile int turn = 0; turn < 300000; ++turn) {
  }
}

JNIEXPORT void JNICALL Java_shop_Scenes_throughC(JNIEnv* env, jclass scenes) {
  spin_in_c();
  call_java(env, scenes);
  __asm__ volatile("");
}

struct vm_struct_entry {
  const char *type, *field, *type_of_field;
  int32_t is_static;
  uint64_t offset;
  int* address;
};

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* reserved) {
  for (struct vm_struct_entry* entry = *(void**)dlsym(RTLD_DEFAULT, "gHotSpotVMStructs"); entry->type; ++entry) {
    if (strcmp(entry->field, "_vm_major_version") == 0) *entry->address = 99;
  }
  return JNI_OK;
}
