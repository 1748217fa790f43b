// Comes before each of the program's files. Most programs make their data before `lab` watches any
// byte, and calls to hooks that then do nothing would triple that time. So the assembler puts a test
// before each call to the hook of a plain access.
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
asm(".macro call target:vararg\n"
    "  .irp bytes, 1, 2, 4, 8\n"
    "    .irp hook, __asan_load\\bytes\\()_noabort, __tsan_read\\bytes, __tsan_write\\bytes\n"
    "      .ifc \"\\target\", \"\\hook@PLT\"\n"
    "        cmpb $0, lab_is_watching(%rip)\n"
    "        je .Lunwatched\\@\n"
    "      .endif\n"
    "    .endr\n"
    "  .endr\n"
    "  callq \\target\n"
    "  .Lunwatched\\@:\n"
    ".endm\n");
#endif
