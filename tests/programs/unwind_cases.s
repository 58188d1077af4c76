# x86-64 frames that compilers seldom make. Tests stop at the labels with made-up registers and stack bytes.
	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined %rip
	call framed_by_rbx
in_start:
	hlt
	.cfi_endproc

framed_by_rbx:
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	and $-64, %rsp
	call recursive
in_framed_by_rbx:
	mov %rbx, %rsp
	pop %rbx
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

recursive:
	.cfi_startproc
	call *%rax
in_recursive:
	ret
	.cfi_endproc

framed_by_rbp:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub %rdi, %rsp
	call recursive
in_framed_by_rbp:
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

borrows_rbp:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	call recursive
in_borrows_rbp:
	pop %rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc

pops_rbx:
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	pop %rbx
	.cfi_def_cfa_offset 8
after_pop:
	ret
	.cfi_endproc

uses_red_zone:
	.cfi_startproc
	mov %rbx, -8(%rsp)
	.cfi_offset %rbx, -16
in_red_zone:
	mov -8(%rsp), %rbx
	ret
	.cfi_endproc

# Its table puts the caller's frame exactly where its own is.
never_rises:
	.cfi_startproc
	.cfi_def_cfa %rbp, 0
	.cfi_offset %rip, 0
	call *%rax
in_never_rises:
	hlt
	.cfi_endproc

	mov $56, %eax
	syscall
after_clone:
	test %rax, %rax
	jz 1f
	ret
1:	hlt

like_vfork:
	.cfi_startproc
	pop %rdi
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rdi
in_vfork:
	push %rdi
	ret
	.cfi_endproc

# As setjmp does on arm64.
calls_without_frame:
	.cfi_startproc
	pop %rdi
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rdi
	call recursive
in_calls_without_frame:
	push %rdi
	ret
	.cfi_endproc

# It has no table and never returns. Its `mov` ends in c3, the byte of a `ret`, but no function starts behind that.
ends_a_move_in_c3:
	push %rbx
	push %rbp
	mov %rax, %rbx
	sub $8, %rsp
	call recursive
in_ends_a_move_in_c3:
	hlt

_Unwind_Resume:
	.cfi_startproc
	push %rax
	.cfi_def_cfa_offset 16
	.cfi_offset %rax, -16
	hlt
	.cfi_endproc

throws:
	.cfi_startproc
	call _Unwind_Resume
in_throws:
	hlt
	.cfi_endproc

undescribed:
	hlt
