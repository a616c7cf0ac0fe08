#include "sim/runtime/report/launch_watch.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

namespace b200sim::runtime {
namespace {

constexpr std::chrono::seconds kDelay{2};
constexpr std::array kInterrupts{SIGINT, SIGTERM};

std::array<struct sigaction, kInterrupts.size()> programs_handlers;
std::atomic<bool> is_interrupted = false;
std::atomic<int> caught_signal = 0;

void note_interrupt(int signal) {
  caught_signal = signal;
  is_interrupted = true;
}

}  // namespace

void EarlyFindings::add(const diagnostics::Finding& finding) {
  const std::scoped_lock lock(mutex_);
  has_news_ |= findings_.add(finding);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { show_now_and_then(stop); });
}

void EarlyFindings::clear() {
  thread_ = {};
  findings_ = {};
  has_news_ = false;
}

void EarlyFindings::show_now_and_then(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, kDelay, [&] { return stop.stop_requested(); })) {
    if (has_news_) show_(findings_);
    has_news_ = false;
  }
}

CaughtInterrupts::CaughtInterrupts() {
  struct sigaction action{};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  for (size_t index = 0; index < kInterrupts.size(); ++index) {
    sigaction(kInterrupts[index], nullptr, &programs_handlers[index]);
    if (programs_handlers[index].sa_handler != SIG_IGN) sigaction(kInterrupts[index], &action, nullptr);
  }
}

CaughtInterrupts::~CaughtInterrupts() {
  for (size_t index = 0; index < kInterrupts.size(); ++index) {
    sigaction(kInterrupts[index], &programs_handlers[index], nullptr);
  }
}

const std::atomic<bool>& CaughtInterrupts::flag() { return is_interrupted; }

void CaughtInterrupts::die_if_caught() {
  if (!is_interrupted) return;
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
  _exit(128 + caught_signal);  // this thread has it blocked
}

}  // namespace b200sim::runtime
