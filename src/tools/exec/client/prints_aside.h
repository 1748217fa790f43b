// Put before a file, this sends what its host code prints to standard error. The names are changed in
// the assembler, so the file's own words, and any way that it spells a call, stay as they are.
#ifndef __CUDA_ARCH__
asm(".set printf, labPrintfAside\n"
    ".set vprintf, labVprintfAside\n"
    ".set putchar, labPutcharAside\n"
    ".set puts, labPutsAside\n"
    ".set stdout, stderr\n"
    ".set _ZSt4cout, _ZSt4cerr\n");
#endif
