// The C library has no hooks, so its accesses to the program's arrays are reported here. These
// definitions also catch the calls that the C++ library makes. They are weak, so that a program may
// bring its own.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <printf.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <initializer_list>

#include "accesses.h"

using lab::Fate;
using std::size_t;

// glibc's other names for the functions that are replaced here.
extern "C" {
void* checked_move(void*, const void*, size_t, size_t) __asm__("__memmove_chk");
void* checked_set(void*, int, size_t, size_t) __asm__("__memset_chk");
int compare(const void*, const void*, size_t) __asm__("bcmp");
char* find_byte(const void*, int) __asm__("rawmemchr");
int put_line(const char*) __asm__("_IO_puts");
int put_text(const char*, FILE*) __asm__("_IO_fputs");
size_t put_items(const void*, size_t, size_t, FILE*) __asm__("_IO_fwrite");
size_t get_items(void*, size_t, size_t, FILE*) __asm__("_IO_fread");
}

namespace {

size_t use_text(const char* text, lab::Word site) {
    const auto length = static_cast<size_t>(find_byte(text, 0) - text);
    lab::on_read(text, length + 1, site, Fate::Used);
    return length;
}

// The numbers have been loaded by the caller. The strings are read by `printf` itself.
void use_arguments(const char* format, va_list given, lab::Word site) {
    lab::settle_loads();
    constexpr size_t MAX_ARGUMENTS = 32;
    int types[MAX_ARGUMENTS];
    const size_t count = parse_printf_format(format, MAX_ARGUMENTS, types);
    bool has_precision = false;
    for (const char* at = format; *at != 0; at++) {
        has_precision |= at[0] == 's' && at != format && (at[-1] == '*' || (at[-1] >= '0' && at[-1] <= '9'));
    }
    va_list rest;
    va_copy(rest, given);
    for (size_t index = 0; index < count && index < MAX_ARGUMENTS; index++) {
        // NOLINTBEGIN(bugprone-branch-clone): each takes an argument of another type
        if (types[index] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE)) {
            va_arg(rest, long double);
        } else if (types[index] == PA_DOUBLE) {
            va_arg(rest, double);
        } else if (const char* text = va_arg(rest, const char*); types[index] == PA_STRING && text != nullptr) {
            // A precision may end a string anywhere, and then only its start is sure to be read.
            has_precision ? lab::on_read(text, 1, site, Fate::Used) : void(use_text(text, site));
        }
        // NOLINTEND(bugprone-branch-clone)
    }
    va_end(rest);
}

// Each conversion that succeeded has written through one pointer.
int note_scanned(int count, va_list pointers, lab::Word site) {
    for (int index = 0; index < count; index++) lab::on_write_from(va_arg(pointers, void*), site);
    return count;
}

ssize_t note_received(void* to, ssize_t bytes, lab::Word site) {
    if (bytes > 0) lab::on_write(to, static_cast<size_t>(bytes), site);
    return bytes;
}

}  // namespace

// `body` has the `arguments`, and a copy of them that is `unread`.
#define VARIADIC(name, parameters, body)  \
    [[gnu::weak]] int name parameters {   \
        va_list arguments, unread;        \
        va_start(arguments, format);      \
        va_copy(unread, arguments);       \
        const int result = (body);        \
        va_end(unread);                   \
        va_end(arguments);                \
        return result;                    \
    }

#define PRINTS(name, parameters, print) VARIADIC(name, parameters, (use_arguments(format, unread, LAB_SITE), print))
#define SCANS(name, parameters, scan) VARIADIC(name, parameters, note_scanned(scan, unread, LAB_SITE))

// A function of text goes as far as it finds it must, so only where it starts is reported. It takes
// pointers and sizes alone, so one signature passes them all on.
#define STARTS_AT(name, written, ...)                                                             \
    void* lab_##name(void* first, void* second, void* third) __asm__(#name);                      \
    [[gnu::weak]] void* lab_##name(void* first, void* second, void* third) {                      \
        static const auto own = reinterpret_cast<decltype(&lab_##name)>(dlsym(RTLD_NEXT, #name)); \
        lab::on_write_from(written, LAB_SITE);                                                    \
        for (void* text : {__VA_ARGS__}) lab::on_read(text, text ? 1 : 0, LAB_SITE, Fate::Used);  \
        return own(first, second, third);                                                         \
    }

extern "C" {

[[gnu::weak]] void* memmove(void* to, const void* from, size_t bytes) noexcept {
    lab::on_copy(to, from, bytes, LAB_SITE);
    return checked_move(to, from, bytes, bytes);
}

[[gnu::weak, gnu::alias("memmove")]] void* memcpy(void*, const void*, size_t) noexcept;

[[gnu::weak]] void* memset(void* to, int value, size_t bytes) noexcept {
    lab::on_write(to, bytes, LAB_SITE);
    return checked_set(to, value, bytes, bytes);
}

[[gnu::weak]] int memcmp(const void* first, const void* second, size_t bytes) noexcept {
    for (const void* side : {first, second}) lab::on_read(side, bytes, LAB_SITE, Fate::Used);
    return compare(first, second, bytes);
}

[[gnu::weak]] size_t strlen(const char* text) noexcept { return use_text(text, LAB_SITE); }

[[gnu::weak]] int puts(const char* text) {
    use_text(text, LAB_SITE);
    return put_line(text);
}

[[gnu::weak]] int fputs(const char* text, FILE* file) {
    use_text(text, LAB_SITE);
    return put_text(text, file);
}

PRINTS(printf, (const char* format, ...), vprintf(format, arguments))
PRINTS(fprintf, (FILE * file, const char* format, ...), vfprintf(file, format, arguments))
PRINTS(sprintf, (char* to, const char* format, ...) noexcept,
       (lab::on_write_from(to, LAB_SITE), vsprintf(to, format, arguments)))
PRINTS(snprintf, (char* to, size_t room, const char* format, ...) noexcept,
       (lab::on_write_from(to, LAB_SITE), vsnprintf(to, room, format, arguments)))

// These stand for `printf` and its like in a file whose output is set aside.
PRINTS(labPrintfAside, (const char* format, ...), vfprintf(stderr, format, arguments))
int labVprintfAside(const char* format, va_list arguments) { return vfprintf(stderr, format, arguments); }
int labPutcharAside(int character) { return fputc(character, stderr); }
int labPutsAside(const char* text) {
    use_text(text, LAB_SITE);
    return dprintf(STDERR_FILENO, "%s\n", text);
}

SCANS(scanf, (const char* format, ...), vscanf(format, arguments))
SCANS(fscanf, (FILE * file, const char* format, ...), vfscanf(file, format, arguments))
SCANS(sscanf, (const char* text, const char* format, ...) noexcept,
      (lab::on_read(text, 1, LAB_SITE, Fate::Used), vsscanf(text, format, arguments)))

STARTS_AT(strcmp, nullptr, first, second)
STARTS_AT(strncmp, nullptr, first, second)
STARTS_AT(strstr, nullptr, first, second)
STARTS_AT(strchr, nullptr, first)
STARTS_AT(strrchr, nullptr, first)
STARTS_AT(strdup, nullptr, first)
STARTS_AT(atoi, nullptr, first)
STARTS_AT(strcpy, first, second)
STARTS_AT(strncpy, first, second)
STARTS_AT(strcat, first, first, second)
STARTS_AT(fgets, first, third)

[[gnu::weak]] size_t fwrite(const void* from, size_t each, size_t count, FILE* file) {
    lab::on_read(from, each * count, LAB_SITE, Fate::Saved);
    return put_items(from, each, count, file);
}

[[gnu::weak]] ssize_t write(int file, const void* from, size_t bytes) {
    lab::on_read(from, bytes, LAB_SITE, Fate::Saved);
    // It may be a pipe to another thread.
    if (file > STDERR_FILENO) lab::on_signal_to_threads();
    return syscall(SYS_write, file, from, bytes);
}

[[gnu::weak]] ssize_t writev(int file, const iovec* parts, int count) {
    for (int at = 0; at < count; at++) lab::on_read(parts[at].iov_base, parts[at].iov_len, LAB_SITE, Fate::Saved);
    return syscall(SYS_writev, file, parts, count);
}

[[gnu::weak]] size_t fread(void* to, size_t each, size_t count, FILE* file) {
    const size_t items = get_items(to, each, count, file);
    lab::on_write(to, each * items, LAB_SITE);
    return items;
}

[[gnu::weak]] ssize_t read(int file, void* to, size_t bytes) {
    return note_received(to, syscall(SYS_read, file, to, bytes), LAB_SITE);
}

[[gnu::weak]] ssize_t pread(int file, void* to, size_t bytes, off_t offset) {
    return note_received(to, syscall(SYS_pread64, file, to, bytes, offset), LAB_SITE);
}
}
