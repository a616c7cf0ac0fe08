#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "sim/diagnostics/palette.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {

/// Coloured if stderr is a terminal, unless NO_COLOR is set.
diagnostics::Palette stderr_palette();

/// Tells one open file from another: b200sim's own stderr from one that a test runner captures.
std::string stderr_identity();

bool stderr_is_terminal();

/// After what the program has printed so far, so that the two stay in order on one terminal.
void print_to_stderr(std::string_view text);
void print_to_stderr(const Stop& stop);

/// A line on a terminal that appears once a launch has taken a second, and is erased when it ends.
class ProgressBar {
 public:
  explicit ProgressBar(std::string title) : title_(std::move(title)) {}
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(double share_done);

 private:
  using Clock = std::chrono::steady_clock;

  std::string title_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_ + std::chrono::seconds(1);
  bool visible_ = false;
};

}  // namespace b200sim::runtime
