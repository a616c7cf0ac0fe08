// The trace file: Chrome trace events for Perfetto, then the records of trace.hpp under the key "b200sim".
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "sim/trace/trace.hpp"

namespace b200sim::trace {

inline constexpr uint32_t kFormatVersion = 1;

/// A file that cannot be read or written, is not a trace, or contradicts itself.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Keeps launches as text, so that the file can be rewritten cheaply after each.
class Writer {
 public:
  void add(const Launch& launch);
  std::string text() const;
  void save(const std::string& path) const;

 private:
  uint32_t launch_count_ = 0;
  std::string events_;
  std::string launches_;
};

Trace parse(std::string_view text);
Trace load(const std::string& path);

/// "kernel.cu:12", or else "PTX line 340".
std::string place_of(const Source& source);
/// With its quotes. Bytes that are not UTF-8 are replaced.
std::string json_string(const std::string& text);

}  // namespace b200sim::trace
