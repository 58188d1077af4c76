# Labels that stay in the symbol table, in functions without sizes.
	.text
	.fill 64, 1, 0xcc
	.globl nasm_style
nasm_style:
	nop
nasm_style.loop:
	dec %ecx
"..@7.in_macro":
	jnz nasm_style.loop
	ret

	.globl gas_style
	.type gas_style, @function
gas_style:
	mov %edi, %ecx
again:
	dec %ecx
	jnz again
	ret

	.balign 16
untyped_function:
	ret

	.globl with_cfi
with_cfi:
	.cfi_startproc
	nop
inside_entry:
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
