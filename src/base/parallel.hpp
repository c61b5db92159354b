#pragma once

#include <cstddef>
#include <functional>

namespace gpuready {

// Enough to hide the waits of a network file system; the work itself needs few cores.
inline constexpr std::size_t reader_threads = 16;

// Calls work(0) to work(count - 1) on up to `threads` threads, and rethrows the first exception.
// Where the process may start no more threads, the caller's does it all.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t threads = reader_threads);

// Runs unlike tasks side by side.
inline void side_by_side(std::initializer_list<std::function<void()>> tasks) {
  in_parallel(tasks.size(), [&](std::size_t index) { std::data(tasks)[index](); });
}

}  // namespace gpuready
