#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sim/diagnostics/code.hpp"

namespace b200sim::diagnostics {

struct SourceFrame {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string function;  ///< the inlined function that this line is in; empty for the kernel itself
};

struct Location {
  std::string label;                ///< what happens here
  std::vector<SourceFrame> frames;  ///< the kernel's own line first, then each inlined call; none without -lineinfo
  uint32_t ptx_line = 0;
  std::string ptx;  ///< empty in host code
  std::array<uint32_t, 3> block{};
  uint32_t warp = 0;
  uint32_t lanes = 0;          ///< a bit for each
  bool has_threads = false;    ///< false for a host call, and for a kernel that was never launched
  uint32_t leading_frame = 0;  ///< the one that a report starts at
};

/// A bit pattern, such as a descriptor.
struct Bits {
  uint64_t value = 0;
  bool operator==(const Bits&) const = default;
};

struct TensorElement {
  int64_t row = 0;
  int64_t column = 0;
  bool operator==(const TensorElement&) const = default;
};
/// The first element of each chunk of an operand; none for a chunk that came from no tensor.
using TensorElements = std::vector<std::optional<TensorElement>>;

using Fact = std::variant<std::string, uint64_t, Bits, TensorElements>;
/// As version 1 of the report has it: "1024", "0x4000402000010880", "0,8 - 1,8".
std::string to_string(const Fact& fact);

struct Finding {
  Code code = Code::trap;
  Level level = info(code).level;
  std::string message;                ///< one line that stands alone
  std::vector<Location> locations;    ///< the offending one first
  std::vector<std::string> notes;     ///< each may have several lines
  std::vector<std::string> advice;    ///< how to fix it
  std::map<std::string, Fact> facts;  ///< for programs
  std::string memory;                 ///< the variable or allocation that it is about, if there is one
  std::string kernel;                 ///< filled in by the machine
  bool stopped_kernel = false;
  uint64_t occurrences = 1;

  bool is_error() const { return level == Level::error; }
  /// "error" or "warning"
  std::string_view severity() const { return to_string(is_error() ? Level::error : Level::warning); }
};

/// A hash of a location's whole chain of source lines, or of its PTX line if it has none.
uint64_t line_key(const Location& location);

/// "0-3, 8": the numbers of the bits that are set.
std::string describe_bits(uint64_t bits);

}  // namespace b200sim::diagnostics
