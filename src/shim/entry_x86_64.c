/* The exported CUDA names and dlsym. They leave the arguments and the return address as they are,
 * and jump; no hooked call takes a floating-point argument.
 *
 * The runtime's names are exported under each runtime's own symbol version, as non-default ones.
 * So a caller of runtime 12 is never sent to 13, and other versions are not touched at all. */
#include "shim/internal.h"

#define TEXT(value) #value
#define NUMBER(value) TEXT(value)

/* clang-format off */
__asm__(
    ".text\n"
    ".macro cw_trampoline symbol, trampoline\n"
    "    .globl \\symbol\n"
    "    .type \\symbol, @function\n"
    "\\symbol:\n"
    "    endbr64\n"
    "    movl $\\trampoline, %r11d\n"
    "    jmp cw_enter\n"
    "    .size \\symbol, . - \\symbol\n"
    ".endm\n"
    ".macro cw_DRIVER symbol, trampoline\n"
    "    cw_trampoline \\symbol, \\trampoline\n"
    ".endm\n"
    ".macro cw_PROFILER symbol, trampoline\n"
    "    cw_trampoline \\symbol, \\trampoline\n"
    ".endm\n"
    ".macro cw_RUNTIME symbol, trampoline\n"
    "    cw_trampoline cw_12_\\symbol, \\trampoline\n"
    "    .symver cw_12_\\symbol, \\symbol@libcudart.so.12, remove\n"
    "    cw_trampoline cw_13_\\symbol, (\\trampoline+2)\n"
    "    .symver cw_13_\\symbol, \\symbol@libcudart.so.13, remove\n"
    ".endm\n"
    ".macro cw_NAMED symbol, trampoline\n"
    "    cw_RUNTIME \\symbol, \\trampoline\n"
    ".endm\n"
    ".macro cw_call layer, symbol, per_thread\n"
    "    .set .Lnumber, .Lnumber + 4\n"
    "    cw_\\layer \\symbol, .Lnumber\n"
    "    .ifnb \\per_thread\n"
    "        cw_\\layer \\symbol\\per_thread, (.Lnumber+1)\n"
    "    .endif\n"
    ".endm\n"
    ".set .Lnumber, 0\n"
    ".cfi_startproc\n"

#undef CW_RUNTIME
#undef CW_NAMED
#undef CW_DRIVER
#undef CW_PROFILER
#undef CW_ANNOTATION
#define CW_RUNTIME(name, per_thread) "cw_call RUNTIME, " #name ", " #per_thread "\n"
#define CW_NAMED(name, per_thread) "cw_call NAMED, " #name ", " #per_thread "\n"
#define CW_DRIVER(name, version, per_thread) "cw_call DRIVER, " #name #version ", " #per_thread "\n"
#define CW_PROFILER(name) "cw_call PROFILER, " #name "\n"
#define CW_ANNOTATION(name) ".set .Lnumber, .Lnumber + 4\n"
    CW_CALLS

    ".balign 16\n"
    ".globl cw_spare_trampolines\n"
    ".hidden cw_spare_trampolines\n"
    "cw_spare_trampolines:\n"
    ".set .Lnumber, .Lnumber + 4\n"
    ".rept " NUMBER(CW_SPARE_TRAMPOLINES) "\n"
    "    endbr64\n"
    "    movl $.Lnumber, %r11d\n"
    "    jmp cw_enter\n"
    "    .balign 16\n"
    "    .set .Lnumber, .Lnumber + 1\n"
    ".endr\n"

    "cw_enter:\n"
    "    subq $56, %rsp\n"
    "    .cfi_adjust_cfa_offset 56\n"
    "    movq %rdi, 0(%rsp); movq %rsi, 8(%rsp); movq %rdx, 16(%rsp)\n"
    "    movq %rcx, 24(%rsp); movq %r8, 32(%rsp); movq %r9, 40(%rsp)\n"
    "    movl %r11d, %edi\n"
    "    movq 56(%rsp), %rsi\n"
    "    call cw_route\n"
    "    movq 0(%rsp), %rdi; movq 8(%rsp), %rsi; movq 16(%rsp), %rdx\n"
    "    movq 24(%rsp), %rcx; movq 32(%rsp), %r8; movq 40(%rsp), %r9\n"
    "    addq $56, %rsp\n"
    "    .cfi_adjust_cfa_offset -56\n"
    "    jmp *%rax\n"

    /* dlsym finds RTLD_NEXT and RTLD_DEFAULT from its return address, so it must be jumped to. */
    ".globl dlsym\n"
    ".type dlsym, @function\n"
    "dlsym:\n"
    "    endbr64\n"
    "    subq $24, %rsp\n"
    "    .cfi_adjust_cfa_offset 24\n"
    "    movq %rdi, 0(%rsp); movq %rsi, 8(%rsp)\n"
    "    movq 24(%rsp), %rdx\n"
    "    call cw_intercept_dlsym\n"
    "    movq 0(%rsp), %rdi; movq 8(%rsp), %rsi\n"
    "    addq $24, %rsp\n"
    "    .cfi_adjust_cfa_offset -24\n"
    "    testq %rax, %rax\n"
    "    jz 1f\n"
    "    jmp *%rax\n"
    "1:  movq %rdx, %rax\n"
    "    ret\n"
    ".size dlsym, . - dlsym\n"
    ".cfi_endproc\n");
/* clang-format on */

_Static_assert(CW_TRAMPOLINES_PER_CALL == 4 && CW_TRAMPOLINE_RUNTIME_13 == 2 &&
                   CW_TRAMPOLINE_PER_THREAD == 1 && CW_SPARE_TRAMPOLINE_BYTES == 16,
               "the assembly above has these numbers in it");
