// Comes before each of the program's files. Most programs make their data before `lab` watches any
// byte, and calls to hooks that then do nothing would triple that time. So the assembler puts a test
// before each call to the hook of a plain access.
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
asm(".macro call target:vararg\n"
    "  .irp hook, __asan_load1_noabort, __tsan_read1, __tsan_write1,"
    "             __asan_load2_noabort, __tsan_read2, __tsan_write2,"
    "             __asan_load4_noabort, __tsan_read4, __tsan_write4,"
    "             __asan_load8_noabort, __tsan_read8, __tsan_write8\n"
    "    .ifc \"\\target\", \"\\hook@PLT\"\n"
    "      cmpb $0, lab_is_watching(%rip)\n"
    "      je .Lunwatched\\@\n"
    "    .endif\n"
    "  .endr\n"
    "  callq \\target\n"
    "  .Lunwatched\\@:\n"
    ".endm\n");
#endif
