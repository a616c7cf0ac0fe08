#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace b200sim::runtime {

/// Colours text, or leaves it plain.
struct Palette {
  bool enabled = false;

  /// Enabled if stderr is a terminal, unless NO_COLOR is set.
  static Palette for_stderr();

  std::string error(std::string_view text) const { return paint("1;31", text); }
  std::string warning(std::string_view text) const { return paint("1;33", text); }
  std::string margin(std::string_view text) const { return paint("1;34", text); }
  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string paint(std::string_view code, std::string_view text) const;
};

bool stderr_is_terminal();

/// After what the program has printed so far, so that the two stay in order on one terminal.
void print_to_stderr(std::string_view text);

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
