# Never run: the tests build its stack by hand. _start calls outer, outer calls middle, middle calls twin and wide.
# twin's frame is as large as middle's, so a walk that confuses the two still reaches the root.
.macro function name, frame
	.type \name, @function
\name:	.cfi_startproc
	sub $\frame, %rsp
	.cfi_adjust_cfa_offset \frame
.endm
.macro end name
	hlt
	.cfi_endproc
	.size \name, . - \name
.endm
.macro place name
	.globl \name
	.type \name, @object
\name:	nop
.endm

	.text
	.globl _start
function _start, 0
	.cfi_undefined %rip
	call outer
place after_outer
end _start

function outer, 24
	call middle
place after_middle
end outer

function middle, 8
place in_middle
	call twin
place after_twin
	call wide
place after_wide
end middle

function twin, 8
place in_twin
end twin

function wide, 40
place in_wide
end wide

	.section .note.GNU-stack, "", @progbits
