/* armhf: spins with rN = 0xA0A0A000 + N (r1..r12, lr) to show which slot holds what. */
int main(void) {
  __asm__ volatile(
      "push {r4-r11, lr}\n"
      ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,14\n movw r\\n, #0xA000+\\n\n movt r\\n, #0xA0A0\n .endr\n"
      "movw r0, #0\n movt r0, #0x400\n"
      "1: subs r0, #1\n bne 1b\n"
      "pop {r4-r11, lr}\n" ::
          : "r0", "r1", "r2", "r3", "r12", "cc", "memory");
  return 0;
}
