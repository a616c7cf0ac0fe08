#include "sim/machine/worker_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace b200sim::machine {
namespace {

uint32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

WorkerPool::WorkerPool(uint32_t jobs) : jobs_(jobs != 0 ? jobs : usable_cores()) {}

void WorkerPool::for_each(size_t count, const std::function<void(size_t)>& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  taken_ = done_ = 0;
  while (helpers_.size() + 1 < std::min<size_t>(jobs_, count))
    helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
  if (count > 1) has_tasks_.notify_all();
  run_tasks(lock);
  all_done_.wait(lock, [&] { return done_ == count_; });
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
}

void WorkerPool::help(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_tasks_.wait(lock, stop, [&] { return taken_ < count_; })) {
    run_tasks(lock);
    if (done_ == count_) all_done_.notify_one();
  }
}

void WorkerPool::run_tasks(std::unique_lock<std::mutex>& lock) {
  while (taken_ < count_) {
    const size_t number = taken_++;
    std::exception_ptr thrown;
    lock.unlock();
    try {
      (*task_)(number);
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown) exception_ = thrown;
    ++done_;
  }
}

}  // namespace b200sim::machine
