#include "host_functions.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "accesses.h"

namespace lab {
namespace {

constexpr std::chrono::milliseconds MOMENT(100);

struct Queue {
    std::mutex lock;
    std::condition_variable changed;
    // The first stays here while it runs.
    std::deque<std::function<void()>> functions;
    bool has_worker = false;
    int waiting_calls = 0;
    // The first would not be hurried.
    bool is_stalled = false;
};

// It is never destroyed, since its worker waits to the very end.
Queue& queue() {
    static auto* const instance = new Queue;
    return *instance;
}

void run_first(std::unique_lock<std::mutex>& held) {
    const std::function<void()> function = queue().functions.front();
    held.unlock();
    begin_host_function();
    function();
    end_host_function();
    held.lock();
    queue().functions.pop_front();
    queue().is_stalled = false;
    queue().changed.notify_all();
}

void* work(void* /*unused*/) {
    std::chrono::milliseconds pause = MOMENT;
    std::unique_lock<std::mutex> held(queue().lock);
    for (;;) {
        queue().changed.wait(held, [] { return !queue().functions.empty(); });
        // A program that has waited by other means once is not kept waiting again.
        if (!queue().changed.wait_for(held, pause, [] { return queue().waiting_calls > 0; })) pause = {};
        run_first(held);
    }
}

template <typename Wait>
void let_run(Wait wait) {
    if (is_in_host_function) return;
    std::unique_lock<std::mutex> held(queue().lock);
    // A confined program can start no thread.
    while (!queue().has_worker && !queue().functions.empty()) run_first(held);
    queue().waiting_calls++;
    queue().changed.notify_all();
    wait(held, [] { return queue().functions.empty(); });
    queue().waiting_calls--;
}

}  // namespace

Word add_host_function(const char* name, Word stream, std::function<void()> function) {
    const std::lock_guard<std::mutex> held(queue().lock);
    const Word status = request(name, {stream});
    if (status != 0) return status;
    queue().functions.push_back(std::move(function));
    pthread_t worker{};
    queue().has_worker = queue().has_worker || pthread_create(&worker, nullptr, work, nullptr) == 0;
    queue().changed.notify_all();
    return status;
}

void finish_host_functions() {
    let_run([](auto& held, auto is_done) { queue().changed.wait(held, is_done); });
}

// One may be waiting for this very thread.
void hurry_host_functions() {
    let_run([](auto& held, auto is_done) {
        queue().is_stalled = queue().is_stalled || !queue().changed.wait_for(held, 30 * MOMENT, is_done);
    });
}

}  // namespace lab

// Each passes on to the C library's own.
#define SIGNALS(name, parameters, ...)                                                    \
    [[gnu::weak]] int name parameters noexcept {                                          \
        static const auto own = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
        lab::on_signal_to_threads();                                                      \
        return own(__VA_ARGS__);                                                          \
    }

extern "C" {
SIGNALS(pthread_mutex_unlock, (pthread_mutex_t * mutex), mutex)
SIGNALS(pthread_barrier_wait, (pthread_barrier_t * barrier), barrier)
SIGNALS(sem_post, (sem_t * semaphore), semaphore)
SIGNALS(pthread_create, (pthread_t * thread, const pthread_attr_t* attributes, void* (*work)(void*), void* data),
        thread, attributes, work, data)
}
