// A parsed PTX module, with every name resolved.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/ptx/type.hpp"

namespace b200sim::ptx {

/// A thread's local memory on the card.
inline constexpr uint32_t kMaxLocalBytes = 512 << 10;

/// A place in the CUDA source, from a `.loc` directive.
struct SourcePosition {
  const std::string* file = nullptr;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string function;                    ///< mangled; empty outside inlined code
  const SourcePosition* caller = nullptr;  ///< where that function was inlined
};

struct Operand {
  enum class Kind : uint8_t {
    reg,       ///< `id` indexes Function::registers; `name` is the selector in `a.b0`
    integer,   ///< `value`
    f32,       ///< `value` holds the bits
    f64,       ///< `value` holds the bits
    variable,  ///< `id` indexes Module::variables; `value` is a displacement
    label,     ///< `id` indexes Function::labels
    name,      ///< a special register or a function
    sink,      ///< `_`
    vector,    ///< `{a, b}`
    list,      ///< `(a, b)` in a call; the labels of a `brx.idx`
    pair,      ///< `a|p`
    address,   ///< `[parts[0] + value]`, or `[parts[0], parts[1]]`
  };
  Kind kind = Kind::sink;
  bool negated = false;  ///< `!p`, or `-a` in a `vmad`
  uint32_t id = 0;
  int64_t value = 0;
  std::string name;
  std::vector<Operand> parts;
};

struct Instruction {
  std::string_view opcode;  ///< with its modifiers: "ld.global.v4.f32"
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  std::string_view text;                   ///< as written
  uint32_t line = 0;                       ///< in the PTX
  const SourcePosition* source = nullptr;  ///< null without -lineinfo
  uint32_t leading_frame = 0;              ///< how many inlined calls below the kernel's line a report about it starts

  std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
};

struct Variable {
  /// An initializer that is the address of a variable or function.
  struct Relocation {
    uint64_t offset = 0;
    uint32_t bytes = 8;
    uint32_t first_byte = 0;  ///< of the address, for the `0xFF00(name)` form
    std::string symbol;
    int64_t addend = 0;
  };
  std::string name;
  Space space = Space::global;
  uint64_t bytes = 0;  ///< 0 for an unsized `.extern` array
  uint32_t alignment = 1;
  bool is_extern = false;
  /// Set for what lives in a thread's own frame: `.local` variables, and parameters other than a kernel's.
  std::optional<uint32_t> frame_offset;
  uint32_t function = 0;             ///< whose frame
  std::vector<uint8_t> initializer;  ///< may be shorter than the variable
  std::vector<Relocation> relocations;
  std::optional<Type> register_type;  ///< for a `.reg` parameter, which is passed in the frame all the same
};

using Extent = std::array<uint32_t, 3>;

/// A kernel's performance-tuning and cluster directives.
struct LaunchBounds {
  std::optional<Extent> max_threads;
  std::optional<Extent> required_threads;
  std::optional<Extent> required_cluster;
  bool explicit_cluster = false;
  bool blocks_are_clusters = false;  ///< a launch's grid counts clusters
  uint32_t min_ctas_per_sm = 0;
  uint32_t max_registers = 0;
  uint32_t max_cluster_ctas = 0;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool has_body = false;
  std::vector<uint32_t> parameters;  ///< variable ids
  std::vector<uint32_t> results;
  LaunchBounds bounds;
  std::string refusal;  ///< why it cannot run, if it has a directive that b200sim does not implement
  uint32_t frame_bytes = 0;
  uint32_t frame_alignment = 16;
  uint32_t local_bytes = 0;      ///< of its `.local` variables
  std::vector<Type> registers;   ///< only those that are used
  std::vector<uint32_t> labels;  ///< the instruction that each stands before
  std::vector<Instruction> instructions;
};

/// Instructions point into it, so it never moves.
struct Module {
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Function* find_function(std::string_view name) const;

  std::string text;
  size_t text_hash = 0;
  std::string target;  ///< "sm_100a"
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::string, uint32_t, std::less<>> function_indices;
  std::map<uint32_t, std::string> files;
  std::deque<SourcePosition> positions;
  std::deque<std::string> joined_opcodes;  ///< those that were written with spaces
};

/// The text may be that of several files, one after another, which are then linked. Throws Malformed or Unsupported.
std::unique_ptr<Module> parse(std::string text);

/// What a pointer to the function holds. It depends on the name alone, and lies where no data does.
uint64_t function_address(std::string_view name);
bool is_function_address(uint64_t address);

/// The C++ name behind a mangled one, without its parameter list. Other names come back unchanged.
std::string demangle(const std::string& name);

}  // namespace b200sim::ptx
