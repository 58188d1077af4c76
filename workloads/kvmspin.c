/* arm64: runs a tiny KVM guest (MMU off, loaded at 0x10000) for argv[1] ms.  It alternates between a spin at
 * EL1 (pc 0x1001c..0x10020, sp 0xf000) and at EL0 (pc 0x10108..0x1010c, sp 0xe000), with x19 = 0x6e57 as a marker.
 * True host stack: main run_guest ioctl <kernel> <guest>.  Meant for the emulated machine only. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
__asm__(
    ".section .rodata\n.globl guest,guest_end\n.balign 256\nguest:\n"
    " mov x19,#0x6e57\n mov x1,#0xf000\n mov sp,x1\n mov x1,#0xe000\n msr sp_el0,x1\n mov x2,#0x9000000\n"
    " mov x0,#0x800000\n1: subs x0,x0,#1\n b.ne 1b\n"
    " adr x1,2f\n msr elr_el1,x1\n mov x1,#0x3c0\n msr spsr_el1,x1\n eret\n"
    ".balign 256\n2: nop\n mov x0,#0x800000\n3: subs x0,x0,#1\n b.ne 3b\n str w0,[x2]\n b .\nguest_end:\n.text\n");
extern const char guest[], guest_end[];
#define CK(x)                        \
  ({                                 \
    long r_ = (long)(x);             \
    if (r_ < 0) perror(#x), exit(1); \
    r_;                              \
  })
static void set(int cpu, size_t off, __u64 v) {
  struct kvm_one_reg r = {KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | off / 4, (__u64)&v};
  CK(ioctl(cpu, KVM_SET_ONE_REG, &r));
}
__attribute__((noipa)) void run_guest(int cpu, struct kvm_run* run) {
  set(cpu, offsetof(struct kvm_regs, regs.pc), 0x10000);
  set(cpu, offsetof(struct kvm_regs, regs.pstate), 0x3c5);
  CK(ioctl(cpu, KVM_RUN, 0));
  if (run->exit_reason != KVM_EXIT_MMIO) fprintf(stderr, "exit %u\n", run->exit_reason), exit(1);
  run->immediate_exit = 1, ioctl(cpu, KVM_RUN, 0), run->immediate_exit = 0; /* finish the MMIO */
}
static long now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}
int main(int argc, char** argv) {
  int kvm = CK(open("/dev/kvm", O_RDWR)), vm = CK(ioctl(kvm, KVM_CREATE_VM, 0));
  char* mem = (char*)CK(mmap(0, 0x10000, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  memcpy(mem, guest, guest_end - guest);
  struct kvm_userspace_memory_region m = {0, 0, 0x10000, 0x10000, (__u64)mem};
  CK(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &m));
  int cpu = CK(ioctl(vm, KVM_CREATE_VCPU, 0));
  struct kvm_vcpu_init init;
  CK(ioctl(vm, KVM_ARM_PREFERRED_TARGET, &init));
  CK(ioctl(cpu, KVM_ARM_VCPU_INIT, &init));
  struct kvm_run* run = (void*)CK(mmap(0, ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0), 3, MAP_SHARED, cpu, 0));
  alarm(15);
  int n = 0;
  for (long end = now_ms() + (argc > 1 ? atoi(argv[1]) : 1000); now_ms() < end; n++) run_guest(cpu, run);
  printf("%d guest runs\n", n);
}
