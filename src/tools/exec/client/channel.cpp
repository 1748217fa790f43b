// Connects the program to `lab`. While a call waits, `lab` reads, writes and flags the
// program's memory through this file, so no CUDA logic lives on this side.
#include "channel.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <utility>

#include "accesses.h"
#include "shadow.h"

namespace lab {
namespace {

constexpr int SOCKET = 3;
// A pipe that closes when `lab` ends, however it ends.
constexpr int LIFELINE = 4;
constexpr Word INITIALIZATION_ERROR = 3;

struct Call {
    char name[48];
    Word thread;
    Word count;
    Word arguments[12];
    Stack stack;
};

enum class Verb : Word { Return, Read, Write, Map, Unmap, Print, FindHeapBlock, Watch, Await, Survey, Hazards };

// In place of a command's value: a byte follows for each byte of its range.
constexpr Word LISTED = 1 << 8;

struct Command {
    Verb verb;
    Word address;
    Word bytes;
    Word value;
};

std::mutex one_call_at_a_time;
bool is_forked = false;
Byte spare[PAGE_BYTES];

// Returns how many bytes were moved. A bad address stops it, where a plain copy would crash.
template <typename Move>
Word transfer(Word address, Word bytes, Move move) {
    Word done = 0;
    while (done < bytes) {
        const ssize_t moved = move(reinterpret_cast<void*>(address + done), bytes - done);
        if (moved > 0) {
            done += static_cast<Word>(moved);
        } else if (moved < 0 && errno == EFAULT) {
            break;
        } else if (moved == 0 || errno != EINTR) {
            _exit(1);
        }
    }
    return done;
}

Word put(Word address, Word bytes) {
    return transfer(address, bytes, [](void* at, Word count) { return send(SOCKET, at, count, MSG_NOSIGNAL); });
}

Word get(Word address, Word bytes) {
    return transfer(address, bytes, [](void* at, Word count) { return recv(SOCKET, at, count, 0); });
}

template <typename T>
void put_value(const T& value) {
    put(reinterpret_cast<Word>(&value), sizeof value);
}

// Both sides count on every byte, so what the program's memory refuses goes through `spare`.
void move_all(const Command& command, Word (*move)(Word, Word)) {
    Word done = move(command.address, command.bytes);
    const Word succeeded = done == command.bytes;
    while (done < command.bytes) {
        done += move(reinterpret_cast<Word>(spare), std::min<Word>(command.bytes - done, sizeof spare));
    }
    put_value(succeeded);
}

void print(Word bytes, FILE* stream) {
    while (bytes > 0) {
        const Word count = get(reinterpret_cast<Word>(spare), std::min<Word>(bytes, sizeof spare));
        std::fwrite(spare, 1, count, stream);
        bytes -= count;
    }
}

void watch(const Command& command) {
    for_each_part(command.address, command.bytes, [&](Word start, Word count) {
        if (command.value == LISTED) {
            get(reinterpret_cast<Word>(spare), count);
        } else {
            std::memset(spare, static_cast<int>(command.value), count);
        }
        Page& page = watched_page_at(start);
        Byte* const flags = page.flags + start % PAGE_BYTES;
        for (Word at = 0; at < count; at++) flags[at] = (flags[at] & READ) | spare[at];
        std::memcpy(page.values + start % PAGE_BYTES, reinterpret_cast<void*>(start), count);
        page.is_written |= (spare[0] & WRITTEN) != 0;
    });
}

void await(Word start, Word count) {
    Byte* const flags = watched_page_at(start).flags + start % PAGE_BYTES;
    for (Word at = 0; at < count; at++) flags[at] = (flags[at] & ~READ) | AWAITED;
}

void set_hazards(const Command& command) {
    for_each_part(command.address, command.bytes, [&](Word start, Word count) {
        Page& page = watched_page_at(start);
        if (command.value == LISTED) get(reinterpret_cast<Word>(page.hazards + start % PAGE_BYTES), count);
        page.knowledge = command.value == LISTED ? Hazards::Listed : static_cast<Hazards>(command.value);
    });
}

// Runs go in batches, each after its count. An empty batch ends them.
void send_survey(const Command& command) {
    constexpr Word MAX_RUNS = 512;
    static Word batch[1 + 2 * MAX_RUNS];
    static const auto flush = [] {
        put(reinterpret_cast<Word>(batch), (1 + 2 * batch[0]) * sizeof(Word));
        batch[0] = 0;
    };
    survey(static_cast<Survey>(command.value), command.address, command.bytes, [](Word start, Word bytes) {
        batch[1 + 2 * batch[0]] = start;
        batch[2 + 2 * batch[0]] = bytes;
        if (++batch[0] == MAX_RUNS) flush();
    });
    if (batch[0] > 0) flush();
    flush();
}

Word serve() {
    for (;;) {
        Command command{};
        get(reinterpret_cast<Word>(&command), sizeof command);
        void* const address = reinterpret_cast<void*>(command.address);
        switch (command.verb) {
            case Verb::Return:
                return command.value;
            case Verb::Read:
                move_all(command, put);
                note_read(command.address, command.bytes);
                break;
            case Verb::Write:
                move_all(command, get);
                note_written(command.address, command.bytes);
                break;
            case Verb::Map:
                put_value<Word>(mmap(address, command.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                                     0) == address);
                break;
            case Verb::Unmap:
                munmap(address, command.bytes);
                unwatch(command.address, command.bytes);
                break;
            case Verb::Print:
                print(command.bytes, command.value != 0 ? stderr : stdout);
                break;
            case Verb::FindHeapBlock:
                put_value(heap_block_at(command.address));
                break;
            case Verb::Watch:
                watch(command);
                break;
            case Verb::Await:
                for_each_part(command.address, command.bytes, await);
                break;
            case Verb::Survey:
                send_survey(command);
                break;
            case Verb::Hazards:
                set_hazards(command);
                break;
        }
    }
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* state) {
    Stack& stack = *static_cast<Stack*>(state);
    int is_interrupted = 0;
    const Word next = _Unwind_GetIPInfo(context, &is_interrupted);
    if (next == 0) return _URC_END_OF_STACK;
    // A return address belongs to the instruction after the call, which may be on another line.
    stack.frames[stack.depth++] = {is_interrupted != 0 ? next : next - 1, _Unwind_GetCFA(context)};
    return stack.depth < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// `lab` names the line of a crash. It also sends SIGXCPU, to ask where the program is.
void on_signal(int number, siginfo_t* info, void* /*context*/) {
    if (!is_in_call && !is_forked) {
        const Word address = info->si_code > 0 ? reinterpret_cast<Word>(info->si_addr) : 0;
        request("signal", {static_cast<Word>(number), address});
    } else if (number == SIGXCPU) {
        return;
    }
    std::signal(number, SIG_DFL);
    std::raise(number);
}

// This runs before the constructors with which nvcc registers the kernels.
__attribute__((constructor(101))) void connect_to_lab() {
    // In a session of its own, the program can be ended with all its children, yet read the terminal.
    setsid();
    fcntl(SOCKET, F_SETFD, FD_CLOEXEC);
    fcntl(LIFELINE, F_SETFD, FD_CLOEXEC);
    fcntl(LIFELINE, F_SETOWN, -getpid());
    fcntl(LIFELINE, F_SETSIG, SIGKILL);
    fcntl(LIFELINE, F_SETFL, O_ASYNC);
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });

    // Standard output is a pipe to `lab`, but should behave as it does on a terminal.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    if (isatty(STDIN_FILENO) != 0) std::setvbuf(stdin, nullptr, _IOLBF, 0);

    static char signal_stack[1 << 17];
    const stack_t stack{signal_stack, 0, sizeof signal_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU}) sigaction(number, &action, nullptr);
}

// This runs after the program's own destructors.
__attribute__((destructor(101))) void take_leave() {
    if (is_in_call) return;
    settle_loads();
    request("exit", {});
}

}  // namespace

Stack current_stack() {
    // The unwinder calls the C library, whose accesses are reported.
    const bool was_in_call = std::exchange(is_in_call, true);
    Stack stack{};
    _Unwind_Backtrace(add_frame, &stack);
    is_in_call = was_in_call;
    return stack;
}

Word request(const char* name, std::initializer_list<Word> arguments) {
    // CUDA does not survive a fork either.
    if (is_forked) return INITIALIZATION_ERROR;
    const int saved_errno = errno;
    is_in_call = true;
    Call call{};
    std::strncpy(call.name, name, sizeof call.name - 1);
    call.thread = static_cast<Word>(syscall(SYS_gettid));
    call.count = arguments.size();
    std::copy(arguments.begin(), arguments.end(), call.arguments);
    call.stack = earlier_stack != nullptr ? *earlier_stack : current_stack();

    one_call_at_a_time.lock();
    put_value(call);
    const Word value = serve();
    one_call_at_a_time.unlock();
    is_in_call = false;
    errno = saved_errno;
    return value;
}

}  // namespace lab
