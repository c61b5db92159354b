#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace gpuready {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t threads) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  // Each thread starts the next before it works. Where the cores are busy and the work is short, it is done before most
  // of them exist; where it waits on a file system, they all do.
  std::function<void(std::size_t)> drain = [&](std::size_t started) {
    std::jthread helper;
    auto index = next++;
    try {
      if (started < threads && next < count) helper = std::jthread(drain, started + 1);
    } catch (const std::system_error&) {
      helper = {};
    }
    try {
      for (; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  drain(1);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gpuready
