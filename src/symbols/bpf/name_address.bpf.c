// Has the kernel name one of its own addresses. It is attached to nothing, and runs only when it is called.

char LICENSE[] __attribute__((section("license"))) = "Dual MIT/GPL";

static long (*const bpf_snprintf)(char* text, unsigned size, const char* format, const void* words,
                                  unsigned word_bytes) = (void*)165;

/// "function+0xoffset/0xsize [module]", or the bare address. The kernel's names have up to 512 bytes.
char answer[1024];

static const char format[] = "%pS";

__attribute__((section("raw_tp"))) int regprof_name(const unsigned long long* arguments) {
  const unsigned long long address = arguments[0];
  return (int)bpf_snprintf(answer, sizeof answer, format, &address, sizeof address);
}
