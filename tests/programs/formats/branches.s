# A loop whose every branch has a label, so that a test can make up its branch records.
        .text
        .globl  main
        .type   main, @function
main:   mov     $100, %ecx
again:  test    $3, %cl
skip:   jnz     next
call:   call    leaf
next:   dec     %ecx
back:   jnz     again
        xor     %eax, %eax
        ret
        .size   main, . - main
        .type   leaf, @function
leaf:   ret
        .size   leaf, . - leaf
        .section .note.GNU-stack, "", @progbits
