// Host functions run on a thread of their own, and as late as they may: at the program's next CUDA
// call or touch of shared memory, or after a pause in which it may be waiting for them by other means.
#ifndef LAB_HOST_FUNCTIONS_H
#define LAB_HOST_FUNCTIONS_H

#include <functional>

#include "channel.h"

namespace lab {

// Makes the call of this name, and queues the function if it succeeds.
Word add_host_function(const char* name, Word stream, std::function<void()> function);

// The simulator does work as soon as it is issued, so what comes before it must have been done.
void finish_host_functions();

}  // namespace lab

#endif
