/* i386, static non-PIE: far-calls its own text through an LDT code segment with base 0x08000000.
 * True stacks:  main far_call seg_entry seg_spin      (CS=0x07 based, SS flat)
 *               main far_call seg_entry_ss seg_spin   (CS=0x07 based, SS=0x0f with base 0x10000000)
 * Return addresses pushed inside the segment are segment-relative too. */
#include <asm/ldt.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#define CS_BASE 0x08000000u
#define SS_BASE 0x10000000u
__asm__(
    ".text\n"
    ".type seg_spin,@function\nseg_spin: .cfi_startproc\n mov $30000000,%ecx\n"
    "1: dec %ecx\n jnz 1b\n ret\n .cfi_endproc\n.size seg_spin,.-seg_spin\n"
    ".type seg_entry,@function\nseg_entry: .cfi_startproc\n .cfi_def_cfa_offset 8\n .cfi_offset %eip,-8\n"
    " call seg_spin\n lret\n .cfi_endproc\n.size seg_entry,.-seg_entry\n"
    ".type seg_entry_ss,@function\nseg_entry_ss: .cfi_startproc\n .cfi_def_cfa_offset 8\n .cfi_offset %eip,-8\n"
    " mov %ss,%edx\n mov $0x0f,%eax\n mov %eax,%ss\n sub $0x10000000,%esp\n"
    " call seg_spin\n mov %edx,%ss\n add $0x10000000,%esp\n lret\n .cfi_endproc\n.size seg_entry_ss,.-seg_entry_ss\n");
extern char seg_entry[], seg_entry_ss[];
__attribute__((noipa)) void far_call(char* fn) {
  static struct __attribute__((packed)) {
    unsigned off;
    unsigned short sel;
  } p;
  p.off = (unsigned)fn - CS_BASE, p.sel = 0x07;
  __asm__ volatile("lcall *%0" ::"m"(p) : "eax", "ecx", "edx", "cc", "memory");
}
int main(void) {
  struct user_desc cs = {.entry_number = 0,
                         .base_addr = CS_BASE,
                         .limit = 0xfffff,
                         .seg_32bit = 1,
                         .contents = MODIFY_LDT_CONTENTS_CODE,
                         .limit_in_pages = 1,
                         .useable = 1};
  struct user_desc ss = cs;
  ss.entry_number = 1, ss.base_addr = SS_BASE, ss.contents = MODIFY_LDT_CONTENTS_DATA;
  if (syscall(SYS_modify_ldt, 1, &cs, sizeof cs) || syscall(SYS_modify_ldt, 1, &ss, sizeof ss))
    return perror("modify_ldt"), 1;
  far_call(seg_entry);
  far_call(seg_entry_ss);
  return 0;
}
