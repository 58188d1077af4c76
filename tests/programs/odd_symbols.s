# Symbols as hand-written x86-64 code has them.
        .text
        .globl sized, unsized, outer, __alias_of_sized
        .type sized, @function
        .type __alias_of_sized, @function
        .type outer, @function
        .type nested, @function
__alias_of_sized:
sized:  .cfi_startproc
        nop
label_inside:
        ret
        .cfi_endproc
        .size sized, .-sized
        .size __alias_of_sized, .-sized

        .cfi_startproc  # No symbol, at sized + 2.
        nop
        ret
        .cfi_endproc

unsized:
        .cfi_startproc
        nop
        ret
        .cfi_endproc

        .cfi_startproc  # No symbol, at unsized + 2.
        nop
        ret
        .cfi_endproc

outer:  nop
nested: nop
        .size nested, .-nested
        ret
        .size outer, .-outer

        .section .note.GNU-stack, "", @progbits
